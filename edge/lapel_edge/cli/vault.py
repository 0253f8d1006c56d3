"""The vault's commands. Only `reveal` ever prints a value that is still a secret."""

from dataclasses import replace
from typing import Annotated

import typer

from lapel_edge.cli.options import AsJson, Id, at_a_terminal, open_memory, secret_input
from lapel_edge.cli.output import counted, list_records, print_json, say, show_record

app = typer.Typer(help="List, reveal, correct and unmask secrets.", invoke_without_command=True)

_MOST_SHOWN = 10
_ASKED = "Leave it out to be asked, which keeps it out of the shell's history."


@app.callback()
def _vault(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_(as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the entries, each with the sentence in which it was given."""
    with open_memory() as memory:
        entries = memory.vault_entries()
    if as_json:
        print_json([entry.to_json() for entry in entries])
    elif not entries:
        say("The vault is empty.")
    for entry in () if as_json else entries:
        state = "current" if entry.current else f"replaced by {entry.replaced_by}"
        text = f"{entry.record.text} ({state})\n{entry.sentence}"
        list_records([replace(entry.record, text=text)])


@app.command()
def reveal(id: Id, as_json: AsJson = False) -> None:
    """Print an entry's value. Each reveal is recorded."""
    with open_memory() as memory:
        value, entry = memory.vault.reveal(id), memory.get(id)
    if as_json:
        print_json({"id": id, "label": entry.text, "value": value, "verified": entry.verified})
        return
    print(value)
    if not entry.verified:
        say(
            f"This was only {entry.source}, and may be wrong: `lapel vault set` corrects it.",
            err=True,
        )


@app.command("set")
def set_(
    id: Id,
    value: Annotated[str | None, typer.Argument(help=f"The right value. {_ASKED}")] = None,
    as_json: AsJson = False,
) -> None:
    """Correct an entry's value."""
    with open_memory() as memory:
        show_record(memory.vault.correct(id, secret_input(value)), as_json)


@app.command()
def move(
    text: Annotated[str | None, typer.Argument(help=f"The secret. {_ASKED}")] = None,
    label: Annotated[str, typer.Option(help="What it is, such as PIN or address.")] = "password",
    as_json: AsJson = False,
) -> None:
    """Move a secret that the gate missed into the vault, and mask it everywhere."""
    with open_memory() as memory:
        show_record(memory.move_to_vault(secret_input(text), label), as_json)


@app.command()
def unmask(
    id: Annotated[str, typer.Argument(help="A vault entry's id, or that of a wrong name in core.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say that this is no secret, or not your name: put the words back, here and in the cloud."""
    with open_memory() as memory:
        if at_a_terminal() and not yes:
            sentences = {each.record.id: each.sentence for each in memory.vault_entries()}
            say(sentences.get(id) or memory.get(id).text, err=True)
            typer.confirm("Put the words back, and let them sync?", abort=True, err=True)
        unmasked = memory.unmask(id)
    if as_json:
        print_json([record.to_json() for record in unmasked.records])
        return
    list_records(unmasked.records[:_MOST_SHOWN])
    say(f'Unmasked "{unmasked.words}" in {counted(len(unmasked.records), "record")}.')
    if unmasked.left:
        doubt = "a mask that may hide it or something else: `lapel edit` corrects it"
        say(f"Left in {counted(unmasked.left, 'record')} is {doubt}.", err=True)


@app.command()
def log(as_json: AsJson = False) -> None:
    """Show when each entry was revealed."""
    with open_memory() as memory:
        reveals = [
            (each.id, each.at.astimezone(memory.settings.zone)) for each in memory.vault.reveals()
        ]
    if as_json:
        print_json([{"id": id, "at": at.isoformat()} for id, at in reveals])
    else:
        say("\n".join(f"{at:%Y-%m-%d %H:%M:%S}  {id}" for id, at in reveals) or "No reveals yet.")

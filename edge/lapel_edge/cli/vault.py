"""The vault's commands. Only `reveal` ever prints a value."""

from typing import Annotated

import typer

from lapel import Kind
from lapel_edge.cli.options import AsJson, Id, open_memory, secret_input
from lapel_edge.cli.output import print_json, say, show_record, show_records

app = typer.Typer(help="List, reveal and correct secrets.", invoke_without_command=True)

_ASKED = "Leave it out to be asked, which keeps it out of the shell's history."


@app.callback()
def _vault(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_(as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the entries by their labels."""
    with open_memory() as memory:
        show_records(memory.records(Kind.VAULT), as_json, "The vault is empty.")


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

"""Putting the memory right."""

import sys
from typing import Annotated

import typer

from lapel import Erasure, InputError, Kind, Memory
from lapel.aside import aside_warnings
from lapel.backups.logbook import last_backup
from lapel.drafts import checked_text
from lapel.gate.releasing import to_release
from lapel.pending_erasures import spooled
from lapel_edge.cli.options import TIME_HELP, AsJson, Id, at_a_terminal, open_memory, parse_time
from lapel_edge.cli.output import (
    counted,
    list_records,
    print_json,
    say,
    show_record,
    show_records,
    warn,
)

app = typer.Typer()


@app.command()
def edit(
    id: Id, text: Annotated[str, typer.Argument(help="Its new text.")], as_json: AsJson = False
) -> None:
    """Change a memory's text. The old text stays in its history."""
    with open_memory() as memory:
        show_record(memory.edit(id, text), as_json)


@app.command()
def done(
    id: Id,
    undo: Annotated[bool, typer.Option("--undo", help="Open it again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Tick off a commitment."""
    with open_memory() as memory:
        show_record(memory.complete(id, not undo), as_json)


@app.command()
def private(
    what: Annotated[str, typer.Argument(help="A memory's id, or words that it holds.")],
    undo: Annotated[
        bool, typer.Option("--undo", help="Let it sync after all; a summary's id means all of it.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="With --undo, do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Keep on the hub what the gate let through. The next sync withdraws it from the cloud."""
    with open_memory() as memory:
        if undo and memory.writer.gate.phrases.lift(checked_text(what)):
            show_records(
                [], as_json, "Those words may sync from now on. What is stored stays private."
            )
        elif undo:
            if (
                at_a_terminal()
                and not yes
                and (turns := to_release(memory.store, memory.get(what)))
            ):
                list_records(turns, err=True)
                typer.confirm("Let all of that sync?", abort=True, err=True)
            show_records(memory.make_not_private(what), as_json, "That is not private.")
        else:
            show_records(memory.make_private(what), as_json, "That is private already.")


@app.command()
def forget(
    id: Annotated[str | None, typer.Argument(help="A memory's id.")] = None,
    conversation: Annotated[str | None, typer.Option(help="A conversation's id.")] = None,
    person: Annotated[
        str | None, typer.Option(help="All by them, and all that names them.")
    ] = None,
    since: Annotated[str | None, typer.Option(help=f"All from this time. {TIME_HELP}")] = None,
    until: Annotated[str | None, typer.Option(help="All before this time.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase for good, with all that was derived from it. Shows what will go, then asks."""
    with open_memory() as memory:
        start, end = parse_time(since, memory), parse_time(until, memory)

        def erase(dry_run: bool) -> Erasure:
            return memory.forget(
                id,
                conversation=conversation,
                person=person,
                since=start,
                until=end,
                dry_run=dry_run,
            )

        erasure = erase(dry_run=True)
        if dry_run or not yes:
            _preview(erasure, err=as_json)
        # More may be waiting: of a range in the spool or on a device, of a person in the spool.
        waiting = start or end or (person and spooled(memory.store))
        if (erasure.erased or erasure.blanked or waiting) and not dry_run:
            if not yes and not _confirmed(unattended=id is not None):
                say("Nothing was erased.", err=True)
                raise typer.Exit(1)
            erasure = erase(dry_run=False)
            warn(_out_of_reach(memory, erasure))
    if as_json:
        print_json({name: [r.id for r in getattr(erasure, name)] for name in ("erased", "blanked")})
    elif not dry_run:
        say(f"Erased {counted(len(erasure.erased), 'record')}.")


def _out_of_reach(memory: Memory, erasure: Erasure) -> list[str]:
    if not (erasure.erased or erasure.blanked):
        return []
    backups = "Earlier backups may keep it: `lapel backup --to FOLDER --keep 1` removes them"
    return [backups] * bool(last_backup(memory.store)) + aside_warnings(memory.home)


def _preview(erasure: Erasure, err: bool) -> None:
    changes = ("To be erased:", erasure.erased), ("To be left as:", erasure.blanked)
    for heading, records in changes:
        if records:
            say(heading, err=err)
            list_records(records, err=err)
    if len(erasure.erased) == 1 and (entry := erasure.erased[0]).kind is Kind.VAULT:
        say(f"Its mask stays. If it is no secret, run `lapel vault unmask {entry.id}`.", err=err)


def _confirmed(unattended: bool) -> bool:
    """With nobody to answer, an id is taken at its word; anything wider needs `--yes`."""
    print("Erase for good? [y/N] ", end="", file=sys.stderr, flush=True)
    if reply := sys.stdin.readline() if sys.stdin else "":
        return reply.strip().lower() in ("y", "yes")
    print(file=sys.stderr)
    if not at_a_terminal() and not unattended:
        raise InputError("Nothing was erased: there is no terminal to ask at, so add --yes")
    return not at_a_terminal()

"""Putting the memory right."""

import sys
from typing import Annotated

import typer

from lapel import Erasure, InputError, Kind, Memory
from lapel.maintenance.backup.state import backup_status
from lapel.memory import Keep, moment
from lapel.memory.erasures import Target
from lapel.privacy.drafts import checked_text
from lapel.store.quarantine import quarantine_warnings
from lapel_edge.cli.options import (
    TIME_HELP,
    AsJson,
    Id,
    at_a_terminal,
    local_time,
    open_memory,
    parse_time,
)
from lapel_edge.cli.output import (
    counted,
    list_records,
    print_json,
    say,
    show_record,
    show_records,
    warn,
)
from lapel_edge.devices import registry

app = typer.Typer()

_Keep = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ID", help="With a person: a memory that is someone else's. May be repeated."
    ),
]


@app.command()
def edit(
    id: Id,
    text: Annotated[str | None, typer.Argument(help="Its new text.")] = None,
    owner: Annotated[
        str | None, typer.Option(help="Of a commitment: who is to do it, `me` or a name.")
    ] = None,
    due: Annotated[
        str | None, typer.Option(help="Of a commitment: such as 2026-03-14, Friday or none.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Change a memory's text, or a commitment's owner or date. The old text stays in history."""
    with open_memory() as memory:
        if owner is not None or due is not None:
            day = Keep.KEEP if due is None else due
            show_record(memory.edit_commitment(id, text=text, owner=owner, due=day), as_json)
        elif text is not None:
            show_record(memory.edit(id, text), as_json)
        else:
            raise InputError("Give the new text, --owner or --due")


@app.command()
def reinstate(
    id: Id,
    both: Annotated[
        bool, typer.Option("--both", help="Both are true: keep the fact that replaced it too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Restore a retired fact, which retires the one that replaced it."""
    with open_memory() as memory:
        if not memory.get(id).outdated:
            raise InputError("That memory is not retired: `lapel list --outdated` shows which are")
        before = {each.id for each in memory.replaced_by(id)}
        show_record(memory.restore(id, both=both), as_json)
        for rival in memory.replaced_by(id):
            if rival.id not in before and not as_json:
                say(f"\nThis is now retired. If both are true: lapel reinstate {rival.id} --both")
                list_records([rival])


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
        if undo and memory.privacy.lift_phrase(checked_text(what)):
            show_records(
                [], as_json, "Those words may sync from now on. What is stored stays private."
            )
        elif undo:
            if (
                at_a_terminal()
                and not yes
                and (turns := memory.privacy.to_release(memory.get(what)))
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
        str | None,
        typer.Option(help="A name or an id: all by them, and all that has any of their names."),
    ] = None,
    keep: _Keep = None,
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
                keep=keep or (),
                dry_run=dry_run,
            )

        if person and not dry_run:
            registry.note_storing(memory)  # an earlier release may have added the devices
        erasure = erase(dry_run=True)
        if dry_run or not yes:
            _preview(memory, erasure, err=as_json, of_a_person=person is not None)
        waiting = memory.erasures.may_cover_capture(Target(id, conversation, person, start, end))
        if (erasure.erased or erasure.blanked or waiting) and not dry_run:
            if not yes and not _confirmed(unattended=id is not None):
                say("Nothing was erased.", err=True)
                raise typer.Exit(1)
            erasure = erase(dry_run=False)
            warn(_out_of_reach(memory, erasure))
    _report(erasure, as_json, dry_run)


@app.command()
def requests(
    id: Annotated[str | None, typer.Argument(help="A request's id: show what would go.")] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="Erase it for good.")] = False,
    decline: Annotated[bool, typer.Option("--decline", help="Keep it, and show it again.")] = False,
    keep: _Keep = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="With --confirm, do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """List or answer what was forgotten in the cloud. What matches here is hidden until then."""
    if (confirm and decline) or (id is None and (confirm or decline)):
        raise InputError("Give a request's id, and either --confirm or --decline")
    with open_memory() as memory:
        if id is None:
            _list_requests(memory, as_json)
        elif decline:
            memory.decline_request(id)
            if as_json:
                print_json({"declined": id})
            else:
                say("Kept. What was hidden is shown again.")
        else:
            erasure = _review(memory, id, keep or [], confirm, yes, as_json)
            _report(erasure, as_json, dry_run=not confirm)


def requests_as_json(memory: Memory) -> list[dict[str, object]]:
    return [
        {
            "id": hold.request.id,
            "what": hold.request.what,
            "description": hold.request.describe(memory.zone),
            "asked": moment(hold.request.asked).astimezone(memory.zone).isoformat(),
            "hidden": memory.forget_requests.count_hidden(hold),
        }
        for hold in memory.forget_requests.waiting()
    ]


def requests_notice(memory: Memory) -> str | None:
    if not (count := len(memory.forget_requests.waiting())):
        return None
    return (
        f"{counted(count, 'request')} from the cloud to forget. What matches here is hidden, "
        "and not erased until you confirm: see `lapel requests`"
    )


def _list_requests(memory: Memory, as_json: bool) -> None:
    if as_json:
        print_json(requests_as_json(memory))
        return
    waiting = memory.forget_requests.waiting()
    for hold in waiting:
        request, hidden = hold.request, memory.forget_requests.count_hidden(hold)
        asked = local_time(moment(request.asked), memory)
        what = request.describe(memory.zone)
        say(f"{request.id}  {asked}  Forget {what}: {counted(hidden, 'record')} hidden")
    answer = "Answer with `lapel requests ID --confirm`, or `--decline`."
    say(answer if waiting else "Nothing is waiting.")


def _review(
    memory: Memory, id: str, keep: list[str], confirm: bool, yes: bool, as_json: bool
) -> Erasure:
    request = memory.forget_requests.named(id).request
    if request.what == "person" and not request.subject:
        warn(["The name is no longer kept: to be sure, also run `lapel forget --person NAME`"])
    erasure = memory.confirm_request(id, keep=keep, dry_run=True)
    if not (confirm and yes):
        _preview(memory, erasure, err=as_json, of_a_person=request.what == "person")
        if not (erasure.erased or erasure.blanked):
            say("No memory on this hub matches.", err=as_json)
    if not confirm:
        return erasure
    if not yes and not _confirmed(unattended=False):
        say("Nothing was erased.", err=True)
        raise typer.Exit(1)
    erasure = memory.confirm_request(id, keep=keep)
    warn(_out_of_reach(memory, erasure))
    return erasure


def _report(erasure: Erasure, as_json: bool, dry_run: bool) -> None:
    if as_json:
        print_json({name: [r.id for r in getattr(erasure, name)] for name in ("erased", "blanked")})
    elif not dry_run:
        say(f"Erased {counted(len(erasure.erased), 'record')}.")


def _out_of_reach(memory: Memory, erasure: Erasure) -> list[str]:
    """Warnings about the copies that an erasure cannot reach, such as backups."""
    if not (erasure.erased or erasure.blanked):
        return []
    backups = "Earlier backups may keep it: `lapel backup --to FOLDER --keep 1` removes them"
    return [backups] * bool(backup_status(memory).at) + quarantine_warnings(memory.home)


def _preview(memory: Memory, erasure: Erasure, err: bool, of_a_person: bool) -> None:
    changes = (
        ("To be erased:", [each for each in erasure.erased if each.id not in erasure.doubtful]),
        (
            "To be erased, though it may be about someone else of that name:",
            [each for each in erasure.erased if each.id in erasure.doubtful],
        ),
        ("To be left as:", erasure.blanked),
        ("To be kept as someone else's:", memory.get_all(erasure.kept)),
        ("To hold again, since what replaced it goes:", memory.get_all(erasure.reinstated)),
        ("Repeats it, and stays unless you forget it too:", memory.get_all(erasure.repeats)),
    )
    for heading, records in changes:
        if records:
            say(heading, err=err)
            list_records(records, err=err)
    if of_a_person and erasure.erased:
        say("To keep what belongs to someone else, add `--keep ID` for each.", err=err)
    if len(erasure.erased) == 1 and (entry := erasure.erased[0]).kind is Kind.VAULT:
        say(f"Its mask stays. If it is no secret, run `lapel vault unmask {entry.id}`.", err=err)


def _confirmed(unattended: bool) -> bool:
    """Ask whether to erase.

    With nobody to answer, it goes ahead only if `unattended`, which is for a single id. Anything
    wider needs `--yes`.
    """
    print("Erase for good? [y/N] ", end="", file=sys.stderr, flush=True)
    if reply := sys.stdin.readline() if sys.stdin else "":
        return reply.strip().lower() in ("y", "yes")
    print(file=sys.stderr)
    if not at_a_terminal() and not unattended:
        raise InputError("Nothing was erased: there is no terminal to ask at, so add --yes")
    return not at_a_terminal()

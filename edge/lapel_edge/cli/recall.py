"""Reading the memory."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError, Kind, Memory, NotFoundError, Record
from lapel.memory import Selection
from lapel.memory.audio import AUDIO_TYPE, says_a_secret
from lapel.recall.filters import checked_kinds
from lapel.system.files import write_private
from lapel.types.display import shown
from lapel.types.sightings import THUMBNAIL_TYPE
from lapel_edge.cli.options import TIME_HELP, AsJson, Id, memory_to_read, open_memory, parse_time
from lapel_edge.cli.output import (
    counted,
    likely_events,
    list_records,
    plain,
    print_json,
    say,
    show_answer,
    show_records,
)

app = typer.Typer()

_KINDS = "core, vault, episodic, semantic, procedural or resource"
_SHOWN = 50


@app.command()
def search(
    query: Annotated[str, typer.Argument(help="Any text.")],
    k: Annotated[int, typer.Option("-k", help="How many hits.")] = 10,
    kind: Annotated[list[str] | None, typer.Option(help=f"Only {_KINDS}.")] = None,
    method: Annotated[str, typer.Option(help="fused, embedding, bm25 or string.")] = "fused",
    speaker: Annotated[str | None, typer.Option(help="Only what this speaker said.")] = None,
    since: Annotated[str | None, typer.Option(help=TIME_HELP)] = None,
    until: Annotated[str | None, typer.Option(help="Like --since, and exclusive.")] = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Rerank, and follow longer chains of facts.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each score's parts.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find memories by their words and their meaning."""
    with memory_to_read() as memory:
        hits = memory.search(
            query,
            k,
            kind,
            thorough=thorough,
            method=method,
            speaker=speaker,
            since=parse_time(since, memory),
            until=parse_time(until, memory),
        )
    if as_json or not (explain and hits):
        show_records(hits, as_json, "Nothing was found.")
        return
    for hit in hits:
        list_records([hit])
        parts = ", ".join(f"{reason.signal} {reason.points:+.2f}" for reason in hit.why)
        say(plain(f"  score {hit.score:.2f}: {parts}", "dim"))


@app.command()
def ask(
    question: Annotated[str, typer.Argument(help="A question about what was remembered.")],
    as_json: AsJson = False,
) -> None:
    """Answer a question, with its sources."""
    with memory_to_read() as memory:
        answer = memory.ask(question)
        pictured = [source.id for source in answer.sources if memory.thumbnail(source.id)]
    if as_json:
        print_json(answer.to_json())
        return
    show_answer(answer)
    for id in pictured[:1]:
        say(plain(f"\n`lapel picture {id}` saves the picture.", "dim"))


@app.command()
def picture(
    id: Id,
    to: Annotated[Path | None, typer.Option(help="A new file; ID.webp by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Save a sighting's thumbnail, unencrypted, as a WebP file."""
    with open_memory() as memory:
        record = memory.get(id)
        # Text that was read from a frame leads to that frame.
        images = (memory.thumbnail(each) for each in (id, *(s.id for s in record.sources)))
        image = next(filter(None, images), None)
    if image is None:
        raise NotFoundError(f"The memory {id} has no picture on this hub; only sightings have one")
    to = to or Path(f"{id}.webp")
    _save_new(to, lambda: image)
    if as_json:
        print_json({"id": id, "path": str(to), "type": THUMBNAIL_TYPE, "private": record.private})
    else:
        say(f"Saved {to}." + " It is private." * record.private)


@app.command()
def audio(
    id: Id,
    to: Annotated[Path | None, typer.Option(help="A new file; ID.opus by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Save the speech behind a memory, unencrypted, as an Ogg Opus file.

    For a vault entry, or a turn that says a secret, that is recorded as a reveal.
    """
    from lapel_edge.hearing.opus import joined

    to = to or Path(f"{id}.opus")
    with open_memory() as memory:
        turns, left_out = _turns_to_save(memory, memory.get(id))
        _save_new(to, lambda: joined(memory.audio.reveal([turn.id for turn in turns])))
    secret = any(map(says_a_secret, turns))
    private = secret or any(turn.private for turn in turns)
    if as_json:
        saved = {"id": id, "path": str(to), "type": AUDIO_TYPE, "private": private}
        print_json(saved | {"turns": [t.id for t in turns], "left_out": [t.id for t in left_out]})
        return
    warning = " It says a secret, and is recorded as a reveal." if secret else " It is private."
    say(f"Saved {to}." + warning * private)
    if left_out:
        say(f"Left out: {counted(len(left_out), 'turn')} with a secret.", err=True)


def _turns_to_save(memory: Memory, record: Record) -> tuple[list[Record], list[Record]]:
    """Those to save, and those to leave out: a secret has to be asked for by its own id."""
    turns = memory.audio.turns_behind(record)
    if not turns:
        why = "only turns that this hub heard have any, until it expires or their words change"
        off = "`lapel config set hearing.keep_audio_days 7` keeps what is heard from now on"
        raise NotFoundError(f"{record.id} has no audio: {why if memory.audio.is_on else off}")
    is_reveal = record.kind is Kind.VAULT or turns == [record]
    left_out = [] if is_reveal else [turn for turn in turns if says_a_secret(turn)]
    if left_out == turns:
        raise InputError(f"Its audio says a secret: `lapel audio {turns[0].id}` reveals it")
    return [turn for turn in turns if turn not in left_out], left_out


def _save_new(to: Path, content: Callable[[], bytes]) -> None:
    try:
        if to.is_symlink() or to.exists():
            raise InputError(f"{to} exists already: name a new file with --to")
        write_private(to, content())
    except OSError as error:
        raise InputError(f"Cannot write {to}: {error.strerror}") from None


@app.command("list")
def list_(
    kind: Annotated[str | None, typer.Option(help=f"Only {_KINDS}.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help=f"All of them, not the latest {_SHOWN}.")
    ] = False,
    outdated: Annotated[bool, typer.Option("--outdated", help="Retired facts too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the current memories, oldest first."""
    with open_memory() as memory:
        if as_json or everything or outdated:
            records, more = memory.records(kind, outdated=outdated), None
        else:
            # A calendar's coming events would otherwise always be the latest.
            page = memory.page(Selection(kinds=checked_kinds(kind), events=False), _SHOWN)
            page = page if page.items else memory.page(kind, _SHOWN)
            records, more = page.items[::-1], page.next
        likely = likely_events(memory, records)
    show_records(records, as_json, "Nothing yet. Try `lapel remember` or `lapel ingest`.", likely)
    if more:
        say(plain(f"These are the latest {_SHOWN}; --all lists the rest.", "dim"))


@app.command()
def history(id: Id, as_json: AsJson = False) -> None:
    """Show what happened to a memory, and why."""
    with open_memory() as memory:
        record, steps = memory.get(id), memory.history(id)
    if as_json:
        print_json([step.to_json() for step in steps])
        return
    for step in steps:
        source = f", from {step.source}" if step.source else ""
        about = f"{step.at:%Y-%m-%d %H:%M}  {step.reason} ({step.author}{source})"
        say(plain(f"{step.operation:6}", "bold"), plain(about, "dim"))
        say(f"  {shown(record, step.text)}")

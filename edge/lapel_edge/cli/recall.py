"""Reading the memory."""

from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError, NotFoundError
from lapel.system.files import write_private
from lapel.types.display import shown
from lapel.types.sightings import THUMBNAIL_TYPE
from lapel_edge.cli.options import TIME_HELP, AsJson, Id, open_memory, parse_time
from lapel_edge.cli.output import list_records, plain, print_json, say, show_answer, show_records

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
    with open_memory() as memory:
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
    with open_memory() as memory:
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
    try:
        if to.is_symlink() or to.exists():
            raise InputError(f"{to} exists already: name a new file with --to")
        write_private(to, image)
    except OSError as error:
        raise InputError(f"Cannot write {to}: {error.strerror}") from None
    if as_json:
        print_json({"id": id, "path": str(to), "type": THUMBNAIL_TYPE, "private": record.private})
    else:
        say(f"Saved {to}." + " It is private." * record.private)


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
            page = memory.page(kind, _SHOWN)
            records, more = page.items[::-1], page.next
    show_records(records, as_json, "Nothing yet. Try `lapel remember` or `lapel ingest`.")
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

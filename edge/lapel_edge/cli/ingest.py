"""`lapel remember`, `ingest`, `consolidate` and `refile`, with their progress bar."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import typer
from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from lapel import Memory, Record, Turn
from lapel.privacy.redaction import is_summary
from lapel.types.inputs import ME
from lapel_edge.cli.options import TIME_HELP, AsJson, open_memory, parse_time
from lapel_edge.cli.output import complain, counted, plain, print_json, say, show_records

if TYPE_CHECKING:  # these load the models' runtimes, which `lapel --help` must not
    from lapel_edge.ingest import Advance, Outcome
    from lapel_edge.ingest.outcome import ItemCounts


app = typer.Typer()

At = Annotated[str | None, typer.Option(help=f"When it was captured. {TIME_HELP}")]

_INTERRUPTED = 130


class ProgressBar:
    """The progress bar.

    It is drawn on standard error if that is a terminal, and erased afterwards.
    """

    def __init__(self) -> None:
        columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
        self._progress = Progress(*columns, TimeRemainingColumn(), speed_estimate_period=300)
        self._task = self._progress.add_task("", total=None)
        self._heading = ""
        self._moving = False
        self._live = Live(
            console=Console(stderr=True),
            get_renderable=self._drawn,
            refresh_per_second=2,
            transient=True,
            redirect_stdout=False,
        )

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and not self._live.console.is_dumb_terminal:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def show(self, advance: "Advance") -> None:
        from lapel_edge.media.files import printable

        if not self._live.is_started:
            return
        self._heading = f"{printable(advance.outcome.path.name)} ({advance.outcome.captured})"
        share = min(advance.seconds / advance.length, 1.0) if advance.length else 0.0
        done, where = advance.files_read + share, _where(advance)
        if advance.seconds and not self._moving:
            # The leap to where an earlier run stopped says nothing of the speed.
            self._progress.reset(self._task, total=advance.files)
            self._progress.tasks[0].completed = done
            self._moving = True
        self._progress.update(self._task, total=advance.files, completed=done, description=where)

    def show_consolidating(self, done: int, total: int) -> None:
        self._heading = "Reading each conversation as a whole"
        if not done:
            self._progress.reset(self._task, total=total)
        where = f"{done:,} of {total:,}"
        self._progress.update(self._task, total=total, completed=done, description=where)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Hide the bar while a line is printed above it."""
        shown = self._live.is_started
        self._live.stop()
        yield
        if shown:
            self._live.start()

    def _drawn(self) -> Group:
        heading = plain(self._heading)
        heading.no_wrap, heading.overflow = True, "ellipsis"
        return Group(heading, self._progress)


@app.command()
def remember(
    text: Annotated[str, typer.Argument(help="What to remember.")],
    speaker: Annotated[str, typer.Option(help="Who said it.")] = ME,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Take in one turn, and show where it was filed."""
    with open_memory() as memory:
        turns = memory.add(Turn(text, speaker, parse_time(at, memory)))
        filed = [*turns, *_derived(memory, turns)]
    show_records(filed, as_json, "That was taken in before.")


@app.command()
def ingest(
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="Audio, video, images, text, transcripts, exports, or folders.", readable=False
        ),
    ],
    speaker: Annotated[
        str | None, typer.Option(help="Whose speech it is; `me` for the wearer. Else by voice.")
    ] = None,
    me: Annotated[
        list[str] | None,
        typer.Option("--me", help="Your own name or label in a transcript. May be repeated."),
    ] = None,
    at: At = None,
    again: Annotated[
        bool, typer.Option("--again", help="Read from the start what was taken in before.")
    ] = False,
    date_order: Annotated[
        str | None,
        typer.Option(help="`dmy`, `mdy` or `ymd`, for a chat whose dates do not show their order."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Take in files. One that cannot be read is reported, and the rest are still taken in.

    If it is stopped, the same command goes on from there.
    """
    from lapel_edge.ingest import ingest

    reports, status = [], 0
    try:
        with open_memory() as memory, ProgressBar() as bar:
            time = parse_time(at, memory)
            taken = ingest(
                memory,
                paths,
                speaker=speaker,
                me=me or (),
                at=time,
                again=again,
                date_order=date_order,
                on_advance=bar.show,
                on_consolidating=bar.show_consolidating,
            )
            for outcome in taken:
                status = 1 if outcome.error else status
                if as_json:
                    reports.append(_as_json(outcome))
                with bar.hidden():
                    if outcome.error:
                        complain(outcome.error)
                    if not as_json and (not outcome.error or _took_some(outcome)):
                        say(_described(memory, outcome))
            with bar.hidden():
                _complain_of_waiting_talk(memory)
    except KeyboardInterrupt:
        complain("Stopped, with nothing lost. The same command goes on from here.")
        status = _INTERRUPTED
    if as_json:
        print_json(reports)
    raise typer.Exit(status)


@app.command()
def consolidate(as_json: AsJson = False) -> None:
    """Read the conversations that wait, for their titles, summaries, decisions, to-dos and facts.

    `lapel ingest` does so before it ends, and `lapel run` once a conversation is over.
    """
    with open_memory() as memory:
        with ProgressBar() as bar:
            count = memory.consolidate(on_progress=bar.show_consolidating)
        backlog = memory.filing.talk_backlog()
        if as_json:
            print_json({"consolidated": count, "waiting": backlog.waiting, "error": backlog.error})
        else:
            say(f"Read {counted(count, 'conversation')}.")
            _complain_of_waiting_talk(memory)
    if backlog.failing:
        raise typer.Exit(1)


@app.command()
def refile(
    since: Annotated[str | None, typer.Option(help=f"Turns from this time on. {TIME_HELP}")] = None,
    as_json: AsJson = False,
) -> None:
    """Run stored turns through the current reasoner, and retry what failed. Your edits stay.

    What an earlier release filed from conversations is replaced.
    """
    totals = [0]

    def show(done: int, total: int) -> None:
        totals.append(total)
        bar.show_consolidating(done, total)

    with open_memory() as memory:
        with ProgressBar() as bar:
            count = memory.refile(parse_time(since, memory), on_progress=show)
        backlog, talk = memory.filing.backlog(), memory.filing.talk_backlog()
        _complain_of_waiting_talk(memory)
    read = max(totals[-1] - talk.waiting, 0)
    if as_json:
        print_json(
            {
                "queued": count,
                "consolidated": read,
                "waiting": backlog.waiting,
                "error": backlog.error or talk.error,
            }
        )
    else:
        also = f", and {counted(read, 'conversation')} as a whole" * bool(read)
        say(f"Read {count - backlog.waiting:,} of {counted(count, 'record')} again{also}.")
    if backlog.waiting or talk.failing:
        raise typer.Exit(1)


def _complain_of_waiting_talk(memory: Memory) -> None:
    if (backlog := memory.filing.talk_backlog()).failing:
        complain(
            f"{counted(backlog.failing, 'conversation')} could not be read ({backlog.error}). "
            "Every turn is stored and can be searched; `lapel consolidate` tries again."
        )


def _where(advance: "Advance") -> str:
    parts = [f"file {advance.files_read + 1:,} of {advance.files:,}"] if advance.files > 1 else []
    if advance.seconds:
        times = (each for each in (advance.seconds, advance.length) if each)
        parts.append(" of ".join(str(timedelta(seconds=int(each))) for each in times))
    return ", ".join(parts)


def _derived(memory: Memory, records: list[Record]) -> list[Record]:
    dependents = memory.dependents(*(record.id for record in records))
    return [record for record in dependents if not is_summary(record)]


def _took_some(outcome: "Outcome") -> bool:
    return bool(outcome.imported and (outcome.imported.new or outcome.imported.known))


def _described(memory: Memory, outcome: "Outcome") -> str:
    about = [
        each for each in (outcome.imported and outcome.imported.format, outcome.captured) if each
    ]
    name = f"{outcome.path} ({', '.join(map(str, about))})" if about else str(outcome.path)
    filed = _imported(outcome.imported) if outcome.imported else [_filed(memory, outcome)]
    return f"{name}: {'; '.join([*filed, *outcome.notes])}"


def _imported(imported: "ItemCounts") -> list[str]:
    def listed(counts: Counter[str]) -> str:
        return ", ".join(counted(count, noun) for noun, count in counts.items())

    rest = {
        "taken in before": imported.known,
        "updated": imported.changed,
        "skipped": imported.skipped,
    }
    told = [f"{listed(counts)} {how}" for how, counts in rest.items() if counts]
    return [listed(imported.new) or "nothing new", *told]


def _filed(memory: Memory, outcome: "Outcome") -> str:
    records = [*outcome.records, *_derived(memory, outcome.records)]
    counts = Counter(record.event_type or record.kind for record in records)
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "nothing new"


def _as_json(outcome: "Outcome") -> dict[str, object]:
    return {
        "path": str(outcome.path),
        "error": outcome.error,
        "at": outcome.at and outcome.at.isoformat(),
        "at_source": outcome.captured and outcome.captured.source,
        "notes": outcome.notes,
        "imported": outcome.imported and vars(outcome.imported),
        "records": [record.to_json() for record in outcome.records],
    }

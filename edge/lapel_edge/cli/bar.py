"""The progress bar of `lapel ingest`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from lapel_edge.cli.output import plain
from lapel_edge.ingest import Advance
from lapel_edge.media.files import printable


class Bar:
    """Drawn on standard error if that is a terminal, and gone afterwards."""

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

    def show(self, advance: Advance) -> None:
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

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """For printing a line above it."""
        shown = self._live.is_started
        self._live.stop()
        yield
        if shown:
            self._live.start()

    def _drawn(self) -> Group:
        heading = plain(self._heading)
        heading.no_wrap, heading.overflow = True, "ellipsis"
        return Group(heading, self._progress)


def _where(advance: Advance) -> str:
    parts = [f"file {advance.files_read + 1:,} of {advance.files:,}"] if advance.files > 1 else []
    if advance.seconds:
        times = (each for each in (advance.seconds, advance.length) if each)
        parts.append(" of ".join(str(timedelta(seconds=int(each))) for each in times))
    return ", ".join(parts)

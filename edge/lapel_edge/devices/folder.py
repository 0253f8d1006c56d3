"""A watched folder. Its files are only ever read."""

import os
import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image

from lapel import Document, InputError, LapelError
from lapel.settings import default_home
from lapel_bridge import Audio, Frame
from lapel_edge.devices.arrivals import Arrivals, Version
from lapel_edge.devices.interface import Device, DeviceError, Feed
from lapel_edge.devices.jpegs import to_jpeg
from lapel_edge.devices.ledger import Ledger
from lapel_edge.devices.options import allow, number
from lapel_edge.media.files import Contents, RecordingFile, TextFile, one_line, printable, read_file
from lapel_edge.media.folders import Unlisted, files_under

_LOOK_SECONDS = 1.0
_REST = 20
"""It rests this many times as long as a look took, so a large folder is looked at less often."""


class Folder(Device):
    captures_live = False
    stores_capture = True
    notice = (
        "Every file in it is taken in, those already there too. "
        "None is changed or deleted, so they stay readable on the disk until you remove them."
    )

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        if not address or not address.isprintable():
            raise InputError("Name the folder to watch: lapel devices add folder ~/Recordings")
        self._path = Path(os.path.expanduser(address)).absolute()  # noqa: PTH111 (never raises)
        super().__init__(str(self._path), options)
        if default_home().resolve().is_relative_to(self._path.resolve()):
            raise InputError("That folder holds the hub's own: choose another")
        allow(options, "settle")
        self._settle = number(options, "settle", 3, 0, 86_400)

    def run(self, feed: Feed) -> None:
        arrivals, problems = Arrivals(self._settle), _Problems(feed, self._path)
        looks: deque[tuple[float, datetime]] = deque()
        while not feed.stopping:
            now, began, entries = feed.now(), time.monotonic(), self._entries()
            complete = arrivals.complete(each for each in entries if isinstance(each, Path))
            looks.append((time.monotonic(), now))
            rest = _REST * (time.monotonic() - began)
            feed.connected()
            problems.keep_only(
                {each.path if isinstance(each, Unlisted) else each for each in entries}
            )
            for unlisted in (each for each in entries if isinstance(each, Unlisted)):
                problems.note(unlisted.path, unlisted.error)
            for path, version in complete:
                if feed.stopping:
                    return
                error = self._attempt(path, version, feed)
                problems.note(path, error)
                if isinstance(error, OSError):
                    arrivals.try_later(path)
            # What an earlier look saw has now had time to settle, and has been taken.
            while looks and began - looks[0][0] > self._settle:
                feed.collected(looks.popleft()[1])
            feed.wait(max(rest, min(_LOOK_SECONDS, self._settle / 2), 0.05))

    def _entries(self) -> list[Path | Unlisted]:
        entries = list(files_under(self._path))
        for each in entries[:1]:
            if isinstance(each, Unlisted) and each.path == self._path:
                raise DeviceError(f"The folder cannot be read: {each.error.strerror}")
        return entries

    def _attempt(self, path: Path, version: Version, feed: Feed) -> InputError | OSError | None:
        """Returns what is wrong with the file. What is wrong with the hub is raised."""
        try:
            self._take(path, version, feed)
        except (InputError, OSError) as error:
            return error
        except LapelError:
            raise
        except Exception as error:  # noqa: BLE001 (a parser's bug must not block the other files)
            return InputError(f"cannot be read ({type(error).__name__})")
        return None

    def _take(self, path: Path, version: Version, feed: Feed) -> None:
        """It counts as taken only once it is durable. Until then, a restart repeats it."""
        ledger = Ledger(feed, path, version)
        if ledger.is_taken():
            return
        try:
            with read_file(path, feed.now().tzinfo or UTC, ledger.earlier_time()) as contents:
                ref = ledger.begin(contents.captured.at, isinstance(contents, RecordingFile))
                for event in _events(contents, path):
                    if feed.stopping:
                        return
                    feed.put_recorded(event, ref)
        except InputError:
            feed.commit()
            ledger.finish()
            raise
        feed.commit()
        ledger.finish()


class _Problems:
    """Each bad file is reported once, and stays in `status` until it is mended or removed."""

    def __init__(self, feed: Feed, folder: Path) -> None:
        self._feed = feed
        self._folder = folder
        self._lines: dict[Path, str] = {}

    def note(self, path: Path, error: InputError | OSError | None) -> None:
        if error is None:
            self.keep_only(self._lines.keys() - {path})
        else:
            self._show({**self._lines, path: one_line(path.relative_to(self._folder), error)})

    def keep_only(self, paths: set[Path]) -> None:
        self._show({path: line for path, line in self._lines.items() if path in paths})

    def _show(self, lines: dict[Path, str]) -> None:
        if lines != self._lines:
            self._lines = lines
            more = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
            self._feed.report(warning=next(reversed(lines.values()), "") + more)


def _events(contents: Contents, path: Path) -> Iterator[Audio | Frame | Document]:
    if isinstance(contents, TextFile):
        # The hub knows a changed text by its path, and stores only the name.
        yield replace(contents.document, ref=printable(str(path)))
        return
    for event in contents.events():
        if not isinstance(event, Audio):
            yield Frame(event.at, to_jpeg(Image.fromarray(event.pixels)))
        elif event.pcm:
            yield event

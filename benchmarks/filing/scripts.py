"""The notation of the cases, and how one is played into a fresh memory.

`||` parts the calls to `add`, and `|` the turns of one call. A turn is the wearer's unless it
begins with a one-word speaker and a colon; the speaker `frame` is the camera. Braces mark the
words that a case is about, and are not part of the text.
"""

import re
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from lapel import Memory, Turn
from lapel.settings import Settings
from lapel.types.inputs import ME, Sighting
from lapel.types.records import Record

CASES = Path(__file__).parents[1] / "cases"
ZONE = "America/Chicago"
START = datetime(2026, 3, 4, 10, tzinfo=ZoneInfo(ZONE))
FRAME = "frame"
MARKED = re.compile(r"\{(.*?)\}")
_SPEAKER = re.compile(r"(\w+): (.*)", re.DOTALL)
_TURN_LENGTH = timedelta(seconds=5)
_RAM_DISK = Path("/dev/shm")


@dataclass(frozen=True, slots=True)
class Line:
    speaker: str
    marked: str

    @classmethod
    def parse(cls, written: str) -> "Line":
        named = _SPEAKER.fullmatch(written)
        return cls(named[1], named[2]) if named else cls(ME, written)

    @property
    def text(self) -> str:
        return MARKED.sub(r"\1", self.marked)


def load(language: str, name: str) -> dict[str, Any]:
    """The tables of a file of cases. Not every language has every file."""
    path = CASES / language / f"{name}.toml"
    return tomllib.loads(path.read_text("utf-8")) if path.exists() else {}


def calls(script: str) -> list[list[Line]]:
    return [[Line.parse(line) for line in call.split(" | ")] for call in script.split(" || ")]


def lines(script: str) -> list[Line]:
    return [line for call in calls(script) for line in call]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=_RAM_DISK if _RAM_DISK.is_dir() else None) as folder:
        yield Path(folder)


@contextmanager
def fresh_memory(language: str) -> Iterator[Memory]:
    with scratch_folder() as home:
        Settings().changed({"language": language, "timezone": ZONE}, home).save(home)
        with Memory.open(home) as memory:
            yield memory


def play(memory: Memory, script: str, at: datetime = START, name: str = "turn") -> list[Record]:
    """Returns each line's record as it stands at the end. Their refs begin with `name`."""
    stored: list[Record] = []
    for call in calls(script):
        turns = []
        for line in call:
            at += _TURN_LENGTH
            ref = f"{name} {at:%X}"
            if line.speaker == FRAME:
                stored += memory.see([Sighting(line.text, at, ref)])
            else:
                turns.append(Turn(line.text, line.speaker, at, ref))
        if turns:
            stored += memory.add(turns)
    return [memory.get(record.id) for record in stored]

"""The result of ingesting one file."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from lapel.types.records import Record
from lapel_edge.intake import IntakeCounts
from lapel_edge.media.capture_time import CaptureTime

TAKEN_BEFORE = "taken in before"
UPDATED = "what was taken in before is updated"
LEFT_OUT_OF_TEXT = "what you edited or forgot stays so"
LEFT_OUT_OF_MEDIA = "what you had forgotten, edited or made private of it is left out"

_MOST_PROBLEMS_NAMED = 5


@dataclass
class ItemCounts:
    """What an export or a transcript held, counted by nouns such as "turn" and "to-do"."""

    format: str
    new: Counter[str] = field(default_factory=Counter)
    known: Counter[str] = field(default_factory=Counter)
    """Taken in before."""
    changed: Counter[str] = field(default_factory=Counter)
    """Taken in before, and now ticked off, given to the wearer, reworded or removed."""
    skipped: Counter[str] = field(default_factory=Counter)
    is_own_export: bool = False
    failed: int = 0
    problems: list[str] = field(default_factory=list)
    """What was wrong with the first few that failed."""

    def fault(self, reason: str) -> None:
        self.failed += 1
        if len(self.problems) < _MOST_PROBLEMS_NAMED:
            self.problems.append(reason)

    def faults(self) -> str:
        more = self.failed - len(self.problems)
        return "; ".join([*self.problems, *[f"and {more:,} more"] * bool(more)])


@dataclass(slots=True)
class Outcome:
    """The result for one file.

    A recording that breaks off, or an export with a bad item, has both records and an error.
    """

    path: Path
    records: list[Record] = field(default_factory=list)
    captured: CaptureTime | None = None
    """None if the file was not read far enough to tell."""
    tally: IntakeCounts = field(default_factory=IntakeCounts)
    """The counts of this run alone, without what an earlier run took in."""
    notes: list[str] = field(default_factory=list)
    """What the records do not show: where it resumed, or why nothing was kept."""
    error: str | None = None
    """One line, which begins with the path."""
    imported: ItemCounts | None = None
    """The counts for an export or a transcript. They are complete, while `records` is capped."""

    @property
    def at(self) -> datetime | None:
        return self.captured.at if self.captured else None

    def add(self, records: list[Record]) -> None:
        self.records += records
        self.tally.records += len(records)

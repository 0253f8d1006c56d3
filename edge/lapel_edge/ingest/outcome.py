"""What came of a file."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from lapel.records import Record
from lapel_edge.intake import Tally
from lapel_edge.media.capture_time import CaptureTime


@dataclass(slots=True)
class Outcome:
    """A recording that breaks off has both records and an error."""

    path: Path
    records: list[Record] = field(default_factory=list)
    captured: CaptureTime | None = None
    """None if the file was not read far enough to tell."""
    tally: Tally = field(default_factory=Tally)
    """Of this run alone, without what an earlier one took in."""
    notes: list[str] = field(default_factory=list)
    """What the records do not show: where it resumed, or why nothing was kept."""
    error: str | None = None
    """One line, which begins with the path."""

    @property
    def at(self) -> datetime | None:
        return self.captured.at if self.captured else None

    def add(self, records: list[Record]) -> None:
        self.records += records
        self.tally.records += len(records)

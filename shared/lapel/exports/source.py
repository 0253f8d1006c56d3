"""What one export may show of a memory. Every format reads through this, and so obeys it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lapel.memory import Memory
from lapel.privacy.audiences import Audience
from lapel.store.export import BATCH, ExportQueries
from lapel.store.intervals import Interval, IntervalKind
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Record


@dataclass(slots=True)
class ExportCounts:
    """How many records were exported, and how many of each sort were left out."""

    records: int = 0
    private: int = 0
    vault: int = 0
    pictures: int = 0


class ExportSource:
    """It reads in batches and opens no transaction, so a running hub goes on writing."""

    def __init__(self, memory: Memory, *, private: bool = False, vault: bool = False) -> None:
        self.memory = memory
        self.store = memory.store
        self.queries = ExportQueries(memory.store.database)
        self.private = private
        self.vault = vault
        self.audience = Audience.export(private, vault, on_hub=memory.has_vault)
        self.counts = ExportCounts()

    def everything(self) -> Iterator[list[Record]]:
        """All records that may be shown, in batches, oldest row first. The vault comes last."""
        yield from self.batches()
        # An import stores these apart from the rest, so their row numbers give no lasting order.
        entries = self.store.numbered(self.queries.vault()).values()
        yield [each for each in sorted(entries, key=lambda e: (e.at, e.id)) if self._count(each)]

    def batches(self, *, only_commitments: bool = False) -> Iterator[list[Record]]:
        """As `everything`, without the vault."""
        if self.store.is_behind:
            self.memory.catch_up()  # the gate may have yet to find that something is private
        for numbers in self.queries.record_batches(only_commitments=only_commitments):
            found = self.store.numbered(numbers)
            records = (found[n] for n in sorted(found))
            yield [each for each in records if each.kind is not Kind.VAULT and self._count(each)]

    def load(self, numbers: list[int]) -> Iterator[Record]:
        """The records that `queries` has given, less those that this export may not show."""
        for start in range(0, len(numbers), BATCH):
            yield from self.audience.filter(
                self.store.numbered(numbers[start : start + BATCH]).values()
            )

    def thumbnail(self, record: Record) -> bytes | None:
        if record.event_type is not EventType.SIGHTING:
            return None
        image = self.audience.thumbnail(self.store, record)
        self.counts.pictures += image is None and bool(self.store.pictures.thumbnail(record.id))
        return image

    def intervals(self, kind: IntervalKind) -> list[Interval]:
        """The intervals up to now. The rest of a running mute is hub state, and no memory."""
        now = self.store.clock()
        past = self.store.intervals.within(kind, until=now)
        ended = {replace(each, until=min(each.until, now)) for each in past}
        return sorted(ended, key=lambda each: (each.since, each.until, each.source, each.reason))

    def _count(self, record: Record) -> bool:
        """Whether the record is shown. It is counted as exported or as left out."""
        if shown := self.audience.sees(record):
            self.counts.records += 1
        elif record.kind is Kind.VAULT:
            self.counts.vault += 1
        else:
            self.counts.private += 1
        return shown

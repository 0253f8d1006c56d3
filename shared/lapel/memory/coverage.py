"""`memory.coverage`: the times that were muted, forgotten, missed or delivered."""

from datetime import datetime

from lapel.store import Store
from lapel.store.intervals import RANGE, Interval, IntervalKind, Intervals
from lapel.sync.mutes import MutedRange, cancel, drop_mutes, lift_range, mute_range, muted_ranges


class Coverage(Intervals):
    def __init__(self, store: Store) -> None:
        super().__init__(store.database, store.erase_audio_within)
        self._store = store

    def mute_range(self, since: datetime, until: datetime) -> None:
        """Store nothing that is captured in that time. It mutes every hub of the account."""
        mute_range(self._store, since, until)

    def lift_range(self, since: datetime, until: datetime) -> None:
        """Cancel the muted ranges within that time. What was dropped does not come back."""
        lift_range(self._store, since, until)

    def muted_ranges(self, after: datetime) -> list[MutedRange]:
        """Those that end after that time, soonest first. Two that touch stay two."""
        return muted_ranges(self._store, after)

    def cancel_range(self, id: str, time: Interval) -> None:
        """Cancel one muted range within that time, and spare any other that overlaps it."""
        cancel(self._store, time, id)

    def clear(self, *kinds: IntervalKind) -> None:
        """Delete all intervals of these kinds here, and cancel none elsewhere."""
        for kind in kinds:
            for each in self.within(kind):
                self.discard(kind, each)
        if IntervalKind.MUTED in kinds:
            drop_mutes(self._store)

    def remove(self, kind: IntervalKind, cut: Interval) -> None:
        """A muted range is cancelled on the other replicas too."""
        if (kind, cut.source) == (IntervalKind.MUTED, RANGE):
            cancel(self._store, cut)
        else:
            super().remove(kind, cut)

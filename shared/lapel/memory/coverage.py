"""`memory.coverage`: the times that were muted, forgotten, missed or delivered."""

from datetime import datetime

from lapel.store import Store
from lapel.store.intervals import Intervals
from lapel.sync.mutes import lift_range, mute_range


class Coverage(Intervals):
    def __init__(self, store: Store) -> None:
        super().__init__(store.database, store.erase_audio_within)
        self._store = store

    def mute_range(self, since: datetime, until: datetime) -> None:
        """Store nothing that is captured in that time. In the cloud, it mutes every hub."""
        mute_range(self._store, since, until)

    def lift_range(self, since: datetime, until: datetime) -> None:
        """Cancel the muted ranges within that time. What was dropped does not come back."""
        lift_range(self._store, since, until)

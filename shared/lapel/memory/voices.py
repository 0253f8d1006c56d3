"""`memory.voices`: the voice prints in a hub's store. They never sync."""

from collections.abc import Iterable
from dataclasses import replace

from lapel.memory.ledger.contents import DeletedPrints
from lapel.store import Store
from lapel.store.namings import LoggedNaming as LoggedNaming
from lapel.store.namings import NamedTurn as NamedTurn
from lapel.store.namings import Namings
from lapel.store.voice_prints import PrintedTurn as PrintedTurn
from lapel.store.voice_prints import VoicePrints, delete_turn_prints, delete_wearer_prints
from lapel.types.records import Record


class Voices(VoicePrints):
    def __init__(self, store: Store) -> None:
        super().__init__(store.database)
        self._store = store
        self.namings = Namings(store.database)

    def attribute(self, turn: Record, speaker: str) -> None:
        """Name the voice of a turn that is being stored. For a filed one, `revising.relabel`."""
        self._store.put(replace(turn, speaker=speaker))

    def delete(self, ids: Iterable[str] | None, *, wearer: bool) -> int:
        """Erase the prints of some turns or of all, and perhaps the wearer's. Returns how many.

        The ledger notes it, so that no restore brings them back.
        """
        with self._store.transaction():
            turns = delete_turn_prints(self._database, ids)
            DeletedPrints.note(self._store, turns, wearer)
            count = len(turns) + (delete_wearer_prints(self._database) if wearer else 0)
        self._database.empty_log()
        return count

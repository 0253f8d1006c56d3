"""A store as it would read if it held no private record, and so no core and no vault."""

from lapel.records import Record
from lapel.store.mentions import Mentions, Part, entity_key
from lapel.store.store import Store


class PublicStore(Store):
    """For reading. Every record is loaded in one place, so no caller can let one through."""

    def __init__(self, store: Store) -> None:
        super().__init__(store.database, store.clock)
        self.vectors = store.vectors
        self.mentions = _PublicMentions(store.database)

    def _load(self, clause: str, *parameters: object) -> dict[int, Record]:
        loaded = super()._load(clause, *parameters)
        return {n: record for n, record in loaded.items() if not record.private}


class _PublicMentions(Mentions):
    def beside(self, name: str, part: Part, other_part: Part) -> set[str]:
        return set(
            self._database.column(
                "SELECT other.entity FROM mentions AS this JOIN mentions AS other USING (n) "
                "JOIN records USING (n) "
                "WHERE this.entity = ? AND this.part = ? AND other.part = ? AND private = 0",
                *(entity_key(name), part, other_part),
            )
        )

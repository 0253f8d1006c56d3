"""The tables of the packs that a hub has added."""

from collections.abc import Iterable

from lapel.store.jobs import Stage
from lapel.store.store import Store
from lapel.types.packs import AddedPack, Entry
from lapel.types.vectors import Vector, quantise, restore


class PackTables:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def all(self) -> list[AddedPack]:
        kept = map(AddedPack.model_validate_json, self._database.column("SELECT about FROM packs"))
        return sorted(kept, key=lambda pack: pack.name.casefold())

    def get(self, id: str) -> AddedPack | None:
        about = self._database.value("SELECT about FROM packs WHERE id = ?", id)
        return AddedPack.model_validate_json(about) if about else None

    def entries(self, id: str) -> list[tuple[Entry, Vector]]:
        sql = "SELECT entry, vector FROM pack_entries WHERE pack = ? ORDER BY n"
        rows = self._database.rows(sql, id)
        return [(Entry.model_validate_json(entry), restore(vector)) for entry, vector in rows]

    def count(self, id: str) -> int:
        return int(self._database.value("SELECT count(*) FROM pack_entries WHERE pack = ?", id))

    def save(self, pack: AddedPack) -> None:
        self._database.run(
            "INSERT INTO packs (id, about) VALUES (?, ?) "
            "ON CONFLICT (id) DO UPDATE SET about = excluded.about",
            *(pack.id, pack.model_dump_json()),
        )

    def fill(self, pack: AddedPack, entries: Iterable[tuple[Entry, Vector]]) -> None:
        """Save the pack, with these in place of the entries that it had."""
        rows = [
            (pack.id, e.model_dump_json(exclude_defaults=True), quantise(v)) for e, v in entries
        ]
        with self._store.transaction():
            self.save(pack)
            self._database.run("DELETE FROM pack_entries WHERE pack = ?", pack.id)
            sql = "INSERT INTO pack_entries (pack, entry, vector) VALUES (?, ?, ?)"
            self._database.run_many(sql, rows)

    def drop(self, id: str) -> None:
        self._database.run("DELETE FROM packs WHERE id = ?", id)
        self._store.note_erased_words()

    def drop_erased(self) -> None:
        """After a restore. A pack whose edition was replaced stays, empty, for the next one."""
        for pack in self.all():
            if self._store.is_erased(pack.pack_token):
                self.drop(pack.id)
            elif self._store.is_erased(pack.edition_token):
                self.fill(pack.model_copy(update={"records": 0, "serial": pack.serial + 1}), [])
                self._store.note_erased_words()


def unjudged_ids(store: Store) -> set[str]:
    """The records that filing may yet find to be private."""
    sql = "SELECT id FROM records WHERE n IN (SELECT n FROM jobs WHERE stage IN (?, ?))"
    return set(store.database.column(sql, Stage.GATE, Stage.LOCAL))

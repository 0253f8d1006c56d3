"""The vault's tables, which hold sealed values and keyed hashes. `privacy.vault` has the keys."""

from dataclasses import dataclass
from datetime import datetime

from lapel.store.database import Database
from lapel.store.rows import micros, moment
from lapel.types.kinds import Kind


@dataclass(frozen=True, slots=True)
class Reveal:
    id: str
    at: datetime


class VaultTables:
    """Hub only."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def entry_ids(self) -> list[str]:
        """The ids of all vault entries: hidden ones too, and those whose value is missing."""
        return self._database.column("SELECT id FROM records WHERE kind = ?", Kind.VAULT)

    def sealed_ids(self) -> list[str]:
        return self._database.column("SELECT id FROM secrets")

    def sealed(self, id: str) -> bytes | None:
        sealed: bytes | None = self._database.value("SELECT sealed FROM secrets WHERE id = ?", id)
        return sealed

    def put_sealed(self, id: str, sealed: bytes) -> None:
        self._database.run(
            "INSERT INTO secrets VALUES (?, ?) ON CONFLICT DO UPDATE SET sealed = excluded.sealed",
            *(id, sealed),
        )

    def add_fingerprint(self, id: str, fingerprint: bytes) -> None:
        self._database.run("INSERT OR IGNORE INTO fingerprints VALUES (?, ?)", fingerprint, id)

    def ids_with(self, fingerprint: bytes) -> list[str]:
        sql = "SELECT id FROM fingerprints WHERE fingerprint = ?"
        return self._database.column(sql, fingerprint)

    def labels(self) -> dict[bytes, str]:
        """For each fingerprint, the label of the latest entry that has it."""
        # CROSS, or SQLite reads every record for the sake of their order.
        sql = "SELECT fingerprint, text FROM fingerprints CROSS JOIN records USING (id) ORDER BY n"
        return dict(self._database.rows(sql))

    def note_reveal(self, id: str, at: datetime) -> None:
        self._database.run("INSERT INTO reveals VALUES (?, ?)", id, micros(at))

    def reveals(self) -> list[Reveal]:
        rows = self._database.rows("SELECT id, at FROM reveals ORDER BY rowid")
        return [Reveal(id, moment(at)) for id, at in rows]

    def dismiss(self, fingerprint: bytes, spelling: bytes, label: str) -> None:
        """Note that a value is not what `label` says. `spelling` is the hash of its exact form."""
        sql = "INSERT OR IGNORE INTO dismissed VALUES (?, ?, ?)"
        self._database.run(sql, fingerprint, spelling, label)

    def dismissed_labels(self, fingerprint: bytes, spelling: bytes) -> list[str]:
        sql = "SELECT label FROM dismissed WHERE fingerprint = ? AND spelling = ?"
        return self._database.column(sql, fingerprint, spelling)

    def drop_dismissals(self, fingerprint: bytes) -> None:
        self._database.run("DELETE FROM dismissed WHERE fingerprint = ?", fingerprint)

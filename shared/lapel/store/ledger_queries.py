"""The queries behind the ledger of erasures: what writing one reads, and replaying one writes."""

import json
from collections.abc import Iterable

from lapel.store.database import LIST, Database
from lapel.store.store import Store
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Author, Record

_LOGIN_TABLES = ("tokens", "passwords")


class LedgerQueries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def erasure_totals(self, lengths_under: str, key: str) -> list[object]:
        """Cheap values that change with each erasure, to tell when the ledger is out of date.

        They also cover `key` in `meta`, and the lengths of the values under the prefix
        `lengths_under`.
        """
        rows = self._database.rows
        under = f"substr(key, 1, {len(lengths_under)}) = ?"
        return [
            rows("SELECT count(*) FROM tombstones"),
            rows("SELECT count(*), sum(length(marks)) FROM redaction_marks"),
            rows(f"SELECT key, length(value) FROM meta WHERE {under} ORDER BY key", lengths_under),
            rows("SELECT value FROM meta WHERE key = ?", key),
        ]

    def privacy_totals(self, *groups: tuple[str, ...]) -> list[object]:
        """Like `erasure_totals`, for private records, unmaskings and groups of `meta` keys.

        Hub only.
        """
        rows, sql = self._database.rows, "SELECT value FROM meta WHERE key IN ({}) ORDER BY key"
        return [
            rows("SELECT count(*), sum(n) FROM records WHERE private = 1"),
            rows("SELECT count(*) FROM dismissed"),
            *(rows(sql.format(", ".join("?" * len(keys))), *keys) for keys in groups),
        ]

    def tombstones(self) -> set[str]:
        return set(self._database.column("SELECT id FROM tombstones"))

    def never_known(self, ids: Iterable[str]) -> set[str]:
        known = "value IN (SELECT id FROM records) OR value IN (SELECT id FROM tombstones)"
        sql = f"SELECT value FROM {LIST} WHERE NOT ({known})"
        return set(self._database.column(sql, json.dumps(list(ids))))

    def withdrawals(self) -> dict[str, str]:
        """On a replica: each id that a hub has made private, with that hub."""
        return dict(self._database.rows("SELECT id, hub FROM withdrawals"))

    def redaction_marks(self) -> dict[str, str]:
        return dict(self._database.rows("SELECT id, marks FROM redaction_marks"))

    def private_ids(self) -> list[str]:
        return self._database.column("SELECT id FROM records WHERE private = 1")

    def made_private(self) -> list[str]:
        """The ids of the private records, except core and vault ones, which are always private."""
        sql = "SELECT id FROM records WHERE private = 1 AND kind NOT IN (?, ?)"
        return self._database.column(sql, Kind.CORE, Kind.VAULT)

    def changed_because(self, reason: str) -> dict[str, tuple[int, int]]:
        """The row and the time of each record that has this reason in its history."""
        sql = "SELECT id, n, at FROM records WHERE n IN (SELECT n FROM history WHERE reason = ?)"
        return {id: (n, at) for id, n, at in self._database.rows(sql, reason)}

    def id_at(self, n: int, at: int) -> str | None:
        id: str | None = self._database.value(
            "SELECT id FROM records WHERE n = ? AND at = ?", n, at
        )
        return id

    def is_unsent(self, id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM changes WHERE id = ?", id))

    def drop_change(self, id: str) -> None:
        self._database.run("DELETE FROM changes WHERE id = ?", id)

    def dismissed(self) -> list[str]:
        """The fingerprints of what was unmasked, in hex."""
        return [each.hex() for each in self._database.column("SELECT fingerprint FROM dismissed")]

    def fingerprints(self) -> list[tuple[str, str]]:
        """The id of each vault entry, with its fingerprint in hex."""
        rows = self._database.rows("SELECT id, fingerprint FROM fingerprints")
        return [(id, fingerprint.hex()) for id, fingerprint in rows]

    def logins(self) -> list[tuple[str, bytes | str]]:
        """The table and the hash of each token and password."""
        return [
            (table, hash)
            for table in _LOGIN_TABLES
            for hash in self._database.column(f"SELECT hash FROM {table}")
        ]

    def drop_login(self, table: str, hash: bytes | str) -> None:
        self._database.run(f"DELETE FROM {table} WHERE hash = ?", hash)

    def drop_sessions_and_links(self) -> None:
        self._database.run("DELETE FROM passes")

    def bookmark_private(self, prefix: str, through: int) -> None:
        """Checkpoint the row number of each private record up to `through`, as `prefix + id`."""
        self._database.run(
            "INSERT OR IGNORE INTO bookmarks "
            "SELECT ? || id, n FROM records WHERE private = 1 AND n <= ?",
            *(prefix, through),
        )

    def bookmarks_of_gone_rows(self, prefix: str) -> list[str]:
        gone = "position NOT IN (SELECT n FROM records)"
        sql = f"SELECT name FROM bookmarks WHERE name GLOB ? AND {gone}"
        return self._database.column(sql, f"{prefix}*")

    def private_redactions(self, through: int) -> list[tuple[str, int]]:
        """How often each private record up to a row has lost words."""
        return self._database.rows(
            "SELECT id, redactions FROM redaction_marks JOIN records USING (id) "
            "WHERE private = 1 AND n <= ?",
            through,
        )


def edited_or_later_facts(store: Store, after: int) -> list[Record]:
    """What a reasoner filed, if the user has edited it or it lies after a row."""
    return store.where(
        "(kind IN (?, ?, ?) OR event_type IN (?, ?)) AND (author = ? OR n > ?)",
        *(Kind.CORE, Kind.SEMANTIC, Kind.PROCEDURAL, EventType.COMMITMENT, EventType.DECISION),
        *(Author.USER, after),
    )

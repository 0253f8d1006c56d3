"""A lasting note of each token and hub that has been revoked, so that no restore brings it back."""

from lapel.memory.ledger.contents import login_name
from lapel.store.database import Database

_REVOKED = "revoked "
"""In the directory's `meta`, before the hash of a token's hash or of a hub's id."""


def note_revoked(database: Database, login: bytes | str) -> None:
    keep_revoked(database, {login_name(login)})


def was_revoked(database: Database, login: bytes | str) -> bool:
    return bool(database.value("SELECT 1 FROM meta WHERE key = ?", _REVOKED + login_name(login)))


def keep_revoked(database: Database, names: set[str]) -> None:
    sql = "INSERT INTO meta (key, value) VALUES (?, 'yes') ON CONFLICT DO NOTHING"
    database.run_many(sql, [(_REVOKED + name,) for name in names])


def revoked(database: Database) -> set[str]:
    sql = f"SELECT key FROM meta WHERE substr(key, 1, {len(_REVOKED)}) = ?"
    return {key.removeprefix(_REVOKED) for key in database.column(sql, _REVOKED)}

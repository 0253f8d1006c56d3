"""People who were forgotten while capture waited in the spool, and must go from that too.

What identifies them is sealed in the store, under a key in a file of the spool. Backups leave
the spool out, so once that file is deleted no copy of the store gives them away.
"""

import secrets
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from pydantic import BaseModel

from lapel.errors import StoreError
from lapel.files import sync_folder, write_private
from lapel.keys import seal, unseal
from lapel.store import Store

SPOOL = "spool"
"""The spool's folder, in the hub's."""

_META = "pending_erasure/"
_KEY_SUFFIX = ".erasure"


class Person(BaseModel):
    """What they were known by. The facts that showed it are erased with them."""

    name: str
    spellings: set[str] = set()
    entities: set[str] = set()
    """The names under which facts about them are filed, such as "my sister"."""
    voice: list[tuple[str, float]] = []
    """Their voice prints as stored, in hex, each with its seconds."""


class PendingErasure(BaseModel):
    person: Person
    files: dict[str, int]
    """The spool's files at the time, with their sizes. What was added later is not covered."""


def spooled(store: Store) -> dict[str, int]:
    """The name and size of each file of capture, those that were set aside included."""
    if not store.stretches.kept:  # a replica captures nothing
        return {}
    sizes, folder = {}, _folder(store)
    # Twice, so that a file which is being set aside or put back is seen in one place or the other.
    for path in {*folder.rglob("[0-9]*"), *folder.rglob("[0-9]*")}:
        with suppress(FileNotFoundError):  # the hub has finished with it meanwhile
            sizes[path.name] = path.stat().st_size
    return sizes


def add(store: Store, erasure: PendingErasure) -> None:
    """Call it in the transaction that forgets them."""
    id, key = secrets.token_hex(8), secrets.token_bytes(32)
    try:
        write_private(_key_file(store, id), key)
    except OSError as error:
        raise StoreError(
            f"Nothing was forgotten, as the spool cannot be written ({error.strerror}): "
            "check that the disk is writable and has room"
        ) from None
    store.set_meta(_META + id, seal(key, erasure.model_dump_json().encode(), id.encode()).hex())


def covering(store: Store, files: Collection[str]) -> list[PendingErasure]:
    return [each for each in _all(store).values() if each and each.files.keys() & files]


def drop_finished(store: Store) -> None:
    """Drop those whose files have all left the spool."""
    if not (pending := _all(store)):
        return
    waiting = spooled(store).keys()
    for id, erasure in pending.items():
        if erasure is None or not erasure.files.keys() & waiting:
            with suppress(FileNotFoundError):
                _key_file(store, id).unlink()
                sync_folder(_folder(store))
            store.database.run("DELETE FROM meta WHERE key = ?", _META + id)


def _all(store: Store) -> dict[str, PendingErasure | None]:
    sql = "SELECT substr(key, ?), value FROM meta WHERE key GLOB ?"
    rows = store.database.rows(sql, len(_META) + 1, f"{_META}*")
    return {id: _opened(store, id, sealed) for id, sealed in rows}


def _opened(store: Store, id: str, sealed: str) -> PendingErasure | None:
    """None if its key is gone, as in a store that was restored without its spool."""
    try:
        plain = unseal(_key_file(store, id).read_bytes(), bytes.fromhex(sealed), id.encode())
    except (FileNotFoundError, InvalidTag, ValueError):
        return None
    return PendingErasure.model_validate_json(plain)


def _folder(store: Store) -> Path:
    return store.database.path.parent / SPOOL


def _key_file(store: Store, id: str) -> Path:
    return _folder(store) / f"key-{id}{_KEY_SUFFIX}"

"""People who were forgotten while capture waited in the spool or on a device.

What identifies them is sealed in the store, under a key in a file of the spool. Backups leave
the spool out, so once that file is deleted no copy of the store gives them away.
"""

import json
import secrets
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cryptography.exceptions import InvalidTag
from pydantic import BaseModel

from lapel.errors import StoreError
from lapel.store import Store
from lapel.store.keys import seal, unseal
from lapel.system.files import sync_folder, write_private
from lapel.types.references import Reference

SPOOL = "spool"
"""The spool's folder, in the hub's."""

STORING = "storing_devices"
"""In `meta`: the names of the added devices that keep capture until the hub collects it."""

_META = "pending_erasure/"
_KEY_SUFFIX = ".erasure"


class ForgottenPerson(BaseModel):
    """What they were known by. The facts that showed it are erased with them."""

    name: str
    spellings: set[str] = set()
    entities: set[str] = set()
    """The names under which facts about them are filed, such as "my sister"."""
    references: set[Reference] = set()
    voice: list[tuple[str, float]] = []
    """Their voice prints as stored, in hex, each with its seconds."""


class PendingErasure(BaseModel):
    person: ForgottenPerson
    files: dict[str, int]
    """The spool's files at the time, with their sizes. What was added later is not covered."""
    before: float
    """When they were forgotten. What a device hands over is covered up to this capture time."""
    devices: set[str]
    """The storing devices that have not been collected since."""
    collected: set[str] = set()
    """The spool's files at the end of each of those collections."""

    def covers_recording(self, files: Collection[str], device: str | None) -> bool:
        return device in self.devices or not self.collected.isdisjoint(files)


def may_wait(store: Store) -> bool:
    """Whether there may be capture that the store has not seen."""
    return bool(_storing(store) or spooled(store))


def spooled(store: Store) -> dict[str, int]:
    """The name and size of each file of capture, those that were set aside included."""
    if not store.intervals.kept:  # a replica captures nothing
        return {}
    sizes, folder = {}, _folder(store)
    # Twice, so that a file which is being set aside or put back is seen in one place or the other.
    for path in {*folder.rglob("[0-9]*"), *folder.rglob("[0-9]*")}:
        with suppress(FileNotFoundError):  # the hub has finished with it meanwhile
            sizes[path.name] = path.stat().st_size
    return sizes


def add(store: Store, person: ForgottenPerson) -> None:
    """Call it in the transaction that forgets them."""
    now = store.clock().timestamp()
    erasure = PendingErasure(
        person=person, files=spooled(store), before=now, devices=_storing(store)
    )
    id, key = secrets.token_hex(8), secrets.token_bytes(32)
    try:
        write_private(_key_file(store, id), key)
    except OSError as error:
        raise StoreError(
            f"Nothing was forgotten, as the spool cannot be written ({error.strerror}): "
            "check that the disk is writable and has room"
        ) from None
    _save(store, id, erasure)


def covering(
    store: Store, files: Collection[str], device: str | None = None
) -> list[PendingErasure]:
    """`device` is the one that handed these files over, if they are not live capture."""
    pending = filter(None, _all(store).values())
    return [e for e in pending if e.files.keys() & files or e.covers_recording(files, device)]


def note_collected(store: Store, device: str, until: datetime) -> None:
    """All that the device captured before `until` has reached the spool."""
    for id, erasure in _all(store).items():
        if erasure and device in erasure.devices and erasure.before <= until.timestamp():
            with store.transaction():
                if latest := _all(store).get(id):  # another device may have changed it
                    latest.devices.discard(device)
                    latest.collected.update(spooled(store))
                    _save(store, id, latest)


def drop_finished(store: Store) -> None:
    """Drop those whose devices have been collected, and whose files have all left the spool."""
    storing = _storing(store)  # first, since removing a device adds to `collected`
    if not (pending := _all(store)):
        return
    waiting = spooled(store).keys()
    for id, each in pending.items():
        if each is None or not (each.devices & storing or waiting & {*each.files, *each.collected}):
            with suppress(FileNotFoundError):
                sync_folder(_folder(store))  # the files must be gone for good before the key is
                _key_file(store, id).unlink()
                sync_folder(_folder(store))
            store.drop_meta(_META + id)


def _storing(store: Store) -> set[str]:
    return set(json.loads(store.meta(STORING) or "[]"))


def _save(store: Store, id: str, erasure: PendingErasure) -> None:
    key = _key_file(store, id).read_bytes()
    store.set_meta(_META + id, seal(key, erasure.model_dump_json().encode(), id.encode()).hex())


def _all(store: Store) -> dict[str, PendingErasure | None]:
    kept = store.meta_by_prefix(_META)
    return {id: _opened(store, id, sealed) for id, sealed in kept.items()}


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

"""Giving a hub new keys: its store, its vault and its spool are copied, and then replaced."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from lapel import StoreError
from lapel.errors import DamagedError, LockedError
from lapel.maintenance.rekey import copy_under_keys
from lapel.maintenance.repair.check import damage_to_file
from lapel.memory.erasures import SPOOL
from lapel.store import key_rotation
from lapel.store.home import STORE_NAME, exclusive_lock, unlock
from lapel.store.keys import KeyFile, Keys
from lapel.store.quarantine import DAMAGED, quarantined_folders
from lapel.system.files import sync_folder, write_private
from lapel_edge.spool.queue import SessionKeys, SpoolFolder

_SPARE_BYTES = 20_000_000


@dataclass(frozen=True, slots=True)
class Rekeyed:
    vault_values: int
    spool_files: int
    old_key: Path | None
    """A key file that lies outside the folder may serve other folders too, and so is kept."""


def rekey(home: Path, passphrase: str | None, new_passphrase: str | None = None) -> Rekeyed:
    """The new keys are wrapped by `new_passphrase`, or else as the old ones were."""
    key_file, passphrase = KeyFile.for_home(home), passphrase or os.environ.get("LAPEL_PASSPHRASE")
    with exclusive_lock(home):
        old = unlock(home, passphrase)
        if key_file.has_passphrase and not passphrase:
            raise LockedError("New keys need the passphrase itself: set LAPEL_PASSPHRASE")
        wrapping = new_passphrase or (passphrase if key_file.has_passphrase else None)
        _check_fit(home, old)
        new = old.successors()
        waiting = key_rotation.waiting_folder(home, old, new)
        with _dropped_on_failure(waiting):
            waiting.mkdir(mode=0o700)
            values = copy_under_keys(home, waiting, old, new)
            files = _copy_spool(SpoolFolder.at(home, old), SpoolFolder.at(waiting, new))
            _copy_session_keys(SessionKeys(home / SPOOL, old), SessionKeys(waiting / SPOOL), new)
            sync_folder(waiting)
            sync_folder(home)
            kept = _keep_if_shared(key_file, home)
        key_file.save(new, wrapping)
        key_rotation.finish_rotation(home, new)
    return Rekeyed(values, files, kept)


def _check_fit(home: Path, keys: Keys) -> None:
    if kept := quarantined_folders(home, DAMAGED):
        raise StoreError(
            f"{kept[0]} opens only with the present keys: "
            "delete it, or move it elsewhere with a copy of the key, and try again"
        )
    if damage := damage_to_file(home, keys):
        raise DamagedError(f"The store is damaged ({damage[0]}): run `lapel doctor`")
    spool = SpoolFolder.at(home, keys)
    files = [
        *home.glob(f"{STORE_NAME}*"),
        *spool.files(),
        *spool.aside.files(),
        *spool.uploads.files(),
    ]
    needed = sum(path.stat().st_size for path in files) + _SPARE_BYTES
    if shutil.disk_usage(home).free < needed:
        raise StoreError(
            f"New keys need {needed / 1e6:,.0f} MB in {home}, for a copy of the store and the "
            "spool: free some space"
        )


@contextmanager
def _dropped_on_failure(waiting: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        shutil.rmtree(waiting, ignore_errors=True)
        if isinstance(error, OSError):
            raise StoreError(
                f"The keys were not changed ({error.filename or waiting}: {error.strerror}): "
                "check that the disk is writable and has room"
            ) from None
        raise


def _copy_spool(old: SpoolFolder, new: SpoolFolder) -> int:
    """Under the same names, by which the bookmarks know them. Unreadable files stay as they are."""
    count = 0
    for source, destination in ((old, new), (old.aside, new.aside), (old.uploads, new.uploads)):
        for segment in source.segments():
            new.path.mkdir(mode=0o700, exist_ok=True)
            write_private(destination.path / segment.path.name, segment.resealed(new.key))
            count += 1
    if count:
        sync_folder(new.path)
    return count


def _copy_session_keys(old: SessionKeys, new: SessionKeys, keys: Keys) -> None:
    """They still open the gaps and marks of locked sessions that no hub has merged yet."""
    for session in old.names():
        if key := old.key(session):
            new.add(session, key, keys.public)


def _keep_if_shared(key_file: KeyFile, home: Path) -> Path | None:
    if key_file.lies_in(home):
        return None
    path = key_file.path.resolve()
    kept = path.with_name(f"{path.name}.old-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}")
    write_private(kept, path.read_bytes())
    return kept

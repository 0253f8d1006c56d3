"""A hub's ledger on disk: one copy in its own folder, and one wherever it has backups."""

import hmac
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock

from lapel.backups import series
from lapel.backups.ledger import SUFFIX, Ledger, ledger_of, read_ledger, state_of, write_ledger
from lapel.backups.logbook import Logbook, last_backup
from lapel.errors import BackupError, LapelError
from lapel.folder import connect
from lapel.keys import KeyFile, Keys
from lapel.store import Store

_WRITTEN = "ledger in "
"""In `meta`, before a folder: the state of the store when its copy was written."""


def keep_ledger(store: Store, keys: Keys) -> None:
    """Bring each copy up to date. One on a disk that is away catches up at a later call."""
    with suppress(LapelError, OSError):
        if last_backup(store) is None:
            return
        state, home = state_of(store), store.database.path.parent.resolve()
        backups = [each.path for each in Logbook.load(store).backups]
        if _is_stale(store, home, state):
            with suppress(OSError):
                write_copy(store, keys, home)
        for path in backups:
            with suppress(OSError):
                if _is_stale(store, path.parent, state) and _is_plugged_in(path):
                    write_copy(store, keys, path.parent)


def write_copy(store: Store, keys: Keys, folder: Path) -> None:
    # Or a slower process could put an older ledger over this one.
    with FileLock(store.database.path.with_name("ledger.lock"), mode=0o600):
        state, path = state_of(store), _path(folder, keys)
        ledger = ledger_of(store, keys.fingerprint)
        with suppress(BackupError):  # a repair may have cost the store some of what this one says
            if before := read_ledger(path, keys.fingerprint):
                ledger = before.beyond(store).followed_by(ledger)
        write_ledger(path, ledger, keys.fingerprint)
        store.set_meta(f"{_WRITTEN}{folder}", state)


def forget_copies(store: Store) -> None:
    """For a restored store, which knows nothing of the disks around it."""
    store.database.run("DELETE FROM meta WHERE key GLOB ?", f"{_WRITTEN}*")


def ledgers_for(backup: Path, home: Path, keys: Keys, passphrase: str | None) -> dict[Path, Ledger]:
    """All that are at hand for a backup, by where they lie. The latest is last."""
    found = {}
    for path in (_path(backup.parent, keys), _path(home, keys)):
        try:
            if ledger := read_ledger(path, keys.fingerprint):
                found[path] = ledger
        except BackupError:
            if path.parent != home:  # whose disk may be why it is being restored
                raise
    for candidate in (keys, _present_keys(home, passphrase)):
        # Another hub's store has a tombstone for what this one has only made private.
        if candidate and candidate.fingerprint == keys.fingerprint:
            with suppress(LapelError), closing(connect(home, candidate)) as database:
                return found | {database.path: ledger_of(Store(database), keys.fingerprint)}
    return found


def _present_keys(home: Path, passphrase: str | None) -> Keys | None:
    with suppress(LapelError):
        return KeyFile.for_home(home).load(passphrase)
    return None


def _path(folder: Path, keys: Keys) -> Path:
    name = hmac.digest(keys.fingerprint, b"lapel ledger name", "sha256").hex()[:8]
    return folder / f"hub-{name}{SUFFIX}"


def _is_stale(store: Store, folder: Path, state: str) -> bool:
    return store.meta(f"{_WRITTEN}{folder}") != state


def _is_plugged_in(backup: Path) -> bool:
    """An unplugged disk leaves its mount point behind."""
    return backup.exists() or any(backup.parent.glob(f"*{series.SUFFIX}"))

"""A hub's ledger on disk: one copy in its own folder, and one wherever it has backups."""

import hmac
import json
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from lapel.errors import BackupError, LapelError
from lapel.memory.ledger import backup_log
from lapel.memory.ledger.backup_log import BackupState, last_backup
from lapel.memory.ledger.contents import (
    SUFFIX,
    Ledger,
    ledger_of,
    read_ledger,
    state_of,
    write_ledger,
)
from lapel.memory.ledger.lineage import drop_later, lineage, next_in_line
from lapel.store import Store
from lapel.store.host_state import HostState
from lapel.store.keys import Keys

_WRITTEN = "ledger in "
"""In `meta`, before a copy's path: the state of the store when it was written."""
_INHERITED = "inherited_ledgers"
"""In `meta`: the copies that a restored store keeps beside backups which it did not make."""


def keep_ledger(store: Store, keys: Keys) -> None:
    """Bring each copy up to date. One on a disk that is away catches up at a later call."""
    with suppress(LapelError, OSError):
        own = _path(store.database.path.parent.resolve(), keys)
        if last_backup(store) is None and not own.exists():  # a repair may have lost the first
            return
        state = state_of(store)
        backups = {
            _path(each.path.parent, keys): each.path for each in BackupState.load(store).backups
        }
        for path in (own, *copies_kept(store, keys)):
            with suppress(OSError):
                is_plugged_in = path in backups and _is_plugged_in(backups[path])
                if path == own or is_plugged_in or path.exists():
                    if store.meta(f"{_WRITTEN}{path}") != state:
                        _write(store, keys, path)
                    drop_later(path)


def copies_kept(store: Store, keys: Keys) -> list[Path]:
    """The paths of the ledger's copies that this store keeps beside backups."""
    made = [_path(each.path.parent, keys) for each in BackupState.load(store).backups]
    return list(dict.fromkeys([*made, *map(Path, json.loads(store.meta(_INHERITED) or "[]"))]))


def write_copy(store: Store, keys: Keys, folder: Path) -> None:
    _write(store, keys, path := _path(folder, keys))
    drop_later(path)


def inherit_copies(
    store: Store, keys: Keys, backup: Path, ledger: Ledger, kept: list[Path]
) -> None:
    """Have a restored store update the copies that the replaced one `kept`, or else a new copy."""
    HostState(store).drop_under(_WRITTEN)
    line, paths = lineage(_path(backup.parent.resolve(), keys)), list(kept)
    if line and not {*line} & {*kept}:
        with suppress(OSError):  # the disk may be read-only
            write_ledger(path := next_in_line(line[0]), ledger, keys.fingerprint)
            store.set_meta(f"{_WRITTEN}{path}", state_of(store))
            paths.append(path)
    store.set_meta(_INHERITED, json.dumps([str(each) for each in paths]))


def ledgers_for(backup: Path, home: Path, keys: Keys, kept: list[Path]) -> dict[Path, Ledger]:
    """The ledgers to apply when restoring this backup, the latest last.

    Beside the backup, that is the one that the hub in `home` has `kept`: later ones are from
    trial restores. If it kept none, it is the latest.
    """
    found, line = {}, lineage(_path(backup.parent.resolve(), keys))
    for path in [each for each in line if each in kept][:1] or line[-1:]:
        if path.parent != home and (ledger := read_ledger(path, keys.fingerprint)):
            found[path] = ledger
    if ledger := ledger_in(home, keys):
        found[_path(home, keys)] = ledger
    return found


def ledger_in(home: Path, keys: Keys) -> Ledger | None:
    with suppress(BackupError):  # its disk may be why the hub is being restored or repaired
        return read_ledger(_path(home, keys), keys.fingerprint)
    return None


def _write(store: Store, keys: Keys, path: Path) -> None:
    # Otherwise a slower process could put an older ledger over this one.
    with FileLock(store.database.path.with_name("ledger.lock"), mode=0o600):
        state, ledger = state_of(store), ledger_of(store, keys.fingerprint)
        with suppress(BackupError):  # a repair may have cost the store some of what this one says
            if before := read_ledger(path, keys.fingerprint):
                ledger = before.beyond(store).followed_by(ledger)
        write_ledger(path, ledger, keys.fingerprint)
        store.set_meta(f"{_WRITTEN}{path}", state)


def _path(folder: Path, keys: Keys) -> Path:
    name = hmac.digest(keys.fingerprint, b"lapel ledger name", "sha256").hex()[:8]
    return folder / f"hub-{name}{SUFFIX}"


def _is_plugged_in(backup: Path) -> bool:
    """An unplugged disk leaves its mount point behind."""
    return backup.exists() or any(backup.parent.glob(f"*{backup_log.SUFFIX}"))

"""Bringing a hub back from a backup, with nothing but the recovery key."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from lapel.errors import BackupError, NewerVersionError
from lapel.maintenance.backup import create, state
from lapel.maintenance.backup.archive import reading, save_pieces
from lapel.maintenance.backup.create import Manifest
from lapel.maintenance.backup.receipts import await_receipts
from lapel.maintenance.backup.recovery_key import RecoveryKey
from lapel.maintenance.backup.replaced import Replaced, read_replaced
from lapel.maintenance.backup.replay import Replayed, replay_on_hub
from lapel.memory.ledger.contents import Ledger, merged
from lapel.memory.ledger.copies import inherit_copies, ledgers_for
from lapel.settings import FILE_NAME
from lapel.store import HUB_SCHEMA, Selection, Store
from lapel.store.home import (
    RESTORING,
    STORE_NAME,
    draft_key,
    drop_drafts,
    exclusive_lock,
    store_exists,
)
from lapel.store.keys import KEY_NAME, KeyFile, Keys
from lapel.store.ledger_queries import LedgerQueries
from lapel.store.outbox import LAST_BACKUP
from lapel.store.quarantine import DAMAGED, REPLACED, free_folders
from lapel.store.sqlite import SqliteDatabase
from lapel.sync.hub import read_first
from lapel.system.atomic_rename import Move, finish_swap, is_swapping, swap
from lapel.system.files import sync_folder, write_private
from lapel.types.kinds import Kind
from lapel.write.pending_erasures import SPOOL

_NAMES = {create.STORE: STORE_NAME, create.SETTINGS: FILE_NAME}
_BACKUPS_SETTINGS = "settings.from-backup.toml"
_STORE_FILES = (f"{STORE_NAME}*", _BACKUPS_SETTINGS, "importing", ".rekeying-*", f"{DAMAGED}-*")
"""What is moved aside with the old store: it is sealed by that store's key, or would be replaced.
"""


@dataclass(frozen=True, slots=True)
class Restored:
    manifest: Manifest
    counts: dict[Kind, int]
    aside: Path | None
    """Where the store that was there now lies."""
    old_key: Path | None
    """The new name of a key file that was kept apart from the data."""
    ledgers: list[Path]
    """The files, and the replaced store, that told what had ended since the backup."""
    replayed: Replayed
    unused_settings: Path | None
    """Where the backup's settings are, if other ones were there and stay."""
    capture_aside: int
    """The bytes of the spool, if it went aside with its store."""


def check(path: Path, key: RecoveryKey) -> Manifest:
    """Read all of a backup, and write nothing."""
    return _unpack(path, key, None)


def restore(
    path: Path, key: RecoveryKey, home: Path, passphrase: str | None = None, replace: bool = False
) -> Restored:
    """Restore a backup into `home`, which is untouched until it is all read and its store opens."""
    with exclusive_lock(home), _restoring_into(home):
        check_vacant(home, replace)
        drop_drafts(home)
        home, key_path = home.resolve(), KeyFile.for_home(home).path.resolve()  # a link stays one
        staging, new_key = home / RESTORING, draft_key(home)
        try:
            staging.mkdir(mode=0o700)
            manifest = _unpack(path, key, staging)
            keys, old_passphrase = (
                Keys.of(manifest.keys),
                os.environ.get("LAPEL_PASSPHRASE") or passphrase,
            )
            old = read_replaced(home, keys, old_passphrase)
            ledgers = ledgers_for(path, home, keys, old.ledger_copies)
            if old.ledger:
                ledgers[home / STORE_NAME] = old.ledger
            ledger = merged(ledgers.values())
            counts, replayed = _prepare_store(
                staging / STORE_NAME, manifest, key, path, ledger, old
            )
            new_key.save(keys, passphrase)
            aside, moves_out = _moves_out(home, key_path, old.keeps_spool)
            moves_in = [
                (staging / STORE_NAME, home / STORE_NAME),
                *_settings_moves(staging, home, aside),
            ]
            sync_folder(staging)
            swap(home, [*moves_out, (new_key.path, key_path), *moves_in])
        finally:
            if not is_swapping(home):
                drop_drafts(home)
    old_key = next((to for _, to in moves_out if to.parent != aside), None)
    kept = aside if aside.exists() else None
    unused = next((to for _, to in moves_in if to.name == _BACKUPS_SETTINGS), None)
    capture = sum(each.stat().st_size for each in (aside / SPOOL).rglob("*") if each.is_file())
    return Restored(manifest, counts, kept, old_key, list(ledgers), replayed, unused, capture)


def check_vacant(home: Path, replace: bool) -> None:
    """Raise if a store or a key is in the way. Call it before asking for the recovery key."""
    with _restoring_into(home):
        finish_swap(home)
        has_store, key_path = store_exists(home), KeyFile.for_home(home).path.resolve()
        has_key_elsewhere = key_path.exists() and key_path.parent != home.resolve()
    if not replace and has_store:
        raise BackupError(
            f"{home} already has a store: add --replace to move it aside, "
            "or set LAPEL_HOME to a new folder"
        )
    if not replace and has_key_elsewhere:
        raise BackupError(
            f"There is a key at {key_path}: add --replace to move it aside, "
            "or set LAPEL_KEY_FILE to a new file"
        )


def _unpack(path: Path, key: RecoveryKey, staging: Path | None) -> Manifest:
    manifest, names = b"", []
    for name, pieces in reading(path, key, "hub"):
        names.append(name)
        if name == create.MANIFEST:
            manifest = b"".join(pieces)
        elif staging and name in _NAMES:
            save_pieces(pieces, staging / _NAMES[name])
    with suppress(ValidationError):
        if sorted(names) == sorted([create.MANIFEST, *_NAMES]):
            return Manifest.model_validate_json(manifest)
    raise _too_new(path)


def _prepare_store(
    file: Path, manifest: Manifest, key: RecoveryKey, path: Path, ledger: Ledger, old: Replaced
) -> tuple[dict[Kind, int], Replayed]:
    """Open the restored store, clear its list of backups, and replay what happened since."""
    keys = Keys.of(manifest.keys)
    try:
        database = SqliteDatabase(file, keys.database, HUB_SCHEMA)
    except NewerVersionError:
        raise _too_new(path) from None
    with closing(database):
        store = Store(database)
        with state.editing(store) as backup_state:
            backup_state.backups, backup_state.error = [], None
            state.set_recovery_key(store, key)
            store.set_meta(LAST_BACKUP, manifest.at.isoformat())
            read_first(store)
            await_receipts(store)
            # A link may have been spent since, or a session ended.
            LedgerQueries(database).drop_sessions_and_links()
        old.carry_into(store, keys)
        ledger.pairings.adopt_latest(store, key.private)
        replayed = replay_on_hub(store, keys, ledger)
        inherit_copies(store, keys, path, ledger, old.ledger_copies)
        store.scrub()
        database.empty_log()  # only the main file is moved, and closing would not tell of a fault
        return store.counts(Selection()), replayed


def _settings_moves(staging: Path, home: Path, aside: Path) -> list[Move]:
    """Settings that are there stay. The replaced store gets a copy, so that it works as before."""
    backups, present, copy = staging / FILE_NAME, home / FILE_NAME, staging / "present.toml"
    if not present.exists():
        return [(backups, present)]
    write_private(copy, present.read_bytes())
    moves = [(copy, aside / FILE_NAME)] if (home / STORE_NAME).exists() else []
    if backups.read_bytes() != copy.read_bytes():
        moves.append((backups, home / _BACKUPS_SETTINGS))
    return moves


def _moves_out(home: Path, key_path: Path, keeps_spool: bool) -> tuple[Path, list[Move]]:
    folders = free_folders(home, REPLACED)
    aside = next(each for each in folders if not _old_key_path(key_path, each).exists())
    patterns = _STORE_FILES if keeps_spool else (*_STORE_FILES, SPOOL, "locked-*.db*")
    moves = [(path, aside / path.name) for each in patterns for path in home.glob(each)]
    if key_path.exists():
        # A key that was kept apart from the data stays apart.
        inside = key_path.parent == home
        moves.append((key_path, aside / KEY_NAME if inside else _old_key_path(key_path, aside)))
    return aside, moves


def _old_key_path(key_path: Path, aside: Path) -> Path:
    return key_path.with_name(f"{key_path.name}.{aside.name}")


@contextmanager
def _restoring_into(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BackupError(
            f"Cannot restore into {error.filename or home}: {error.strerror}. "
            "Check that the disk is writable and has room"
        ) from None


def _too_new(path: Path) -> NewerVersionError:
    return NewerVersionError(f"{path} was made by a later release: upgrade Lapel")

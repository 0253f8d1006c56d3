"""Restoring a backup. All of it is unpacked and opened before anything in the folder changes."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from lapel.errors import BackupError, InputError, LapelError, NewerVersionError
from lapel.maintenance.backup.archive import reading, save_pieces
from lapel.maintenance.backup.recovery_key import RecoveryKey
from lapel.settings import FILE_NAME
from lapel.store.replica_copies import current_records
from lapel.store.sqlite import SqliteDatabase
from lapel.system.atomic_rename import finish_swap, is_swapping, swap
from lapel.system.files import ensure_folder, sync_folder, write_private
from lapel_cloud.backups.contents import (
    ACCOUNTS_NAME,
    MANIFEST_NAME,
    CloudManifest,
    Stream,
    is_cloud_file,
    keep_recovery_key,
)
from lapel_cloud.backups.ledgers import replay_ledgers
from lapel_cloud.backups.state import clear_state
from lapel_cloud.storage.folder import (
    DRAFT_NAME,
    KEY_NAME,
    MOVED_NAME,
    SCHEMA,
    STORE_NAME,
    FolderStorage,
    cloud_key,
    locked,
    mark_moved,
    was_moved,
)

_RESTORED_FILES = (ACCOUNTS_NAME, STORE_NAME)
_CLOUD_FILES = (*_RESTORED_FILES, f"{STORE_NAME}-wal", f"{STORE_NAME}-shm", MOVED_NAME)


@dataclass(frozen=True, slots=True)
class RestoredCloud:
    accounts: int
    hubs: int
    records: int
    aside: Path | None
    """The folder to which the replaced cloud's files were moved."""
    ledger: bool
    """Whether a ledger, or the cloud from before, told what had ended since the backup."""


def check_backup(path: Path, key: RecoveryKey) -> datetime:
    """Read a backup through, writing nothing. Returns when it was made."""
    manifest, streams = _opened(path, key)
    for _ in streams:
        pass
    return manifest.at


def restore_backup(
    path: Path, key: RecoveryKey, data: Path, url: str | None = None, *, replace: bool = False
) -> RestoredCloud:
    """Restore into the folder `data`, or with `url` into a PostgreSQL database with no accounts."""
    manifest, streams = _opened(path, key)
    with _locked_draft(data) as draft:
        if not replace:
            _refuse_to_replace(data, url)
        _unpack(streams, draft)
        _rekey(draft, manifest, key, data)
        had_ledger = _replay(draft, manifest, path.parent, data)
        accounts, hubs, records = _open_and_count(draft)
        if (draft / FILE_NAME).exists() and not (data / FILE_NAME).exists():
            write_private(data / FILE_NAME, (draft / FILE_NAME).read_bytes())
        aside = None
        if url:
            _into_postgres(draft, data, url)
        else:
            aside = _into_folder(draft, data)
    return RestoredCloud(accounts, hubs, records, aside, had_ledger)


def _opened(path: Path, key: RecoveryKey) -> tuple[CloudManifest, Iterator[Stream]]:
    streams = reading(path, key, "cloud")
    name, pieces = next(streams, ("", iter(())))
    try:
        manifest = CloudManifest.model_validate_json(
            b"".join(pieces) if name == MANIFEST_NAME else b""
        )
    except ValidationError:
        raise _newer_version_error(path) from None
    return manifest, _checked(streams, path)


def _checked(streams: Iterator[Stream], path: Path) -> Iterator[Stream]:
    has_directory = False
    for name, pieces in streams:
        if not is_cloud_file(name):
            raise _newer_version_error(path)
        has_directory |= name == STORE_NAME
        yield name, pieces
    if not has_directory:
        raise BackupError(f"The backup {path} has no list of accounts: use another backup")


def _newer_version_error(path: Path) -> NewerVersionError:
    return NewerVersionError(f"{path} holds what this Lapel cannot restore: upgrade Lapel")


@contextmanager
def _locked_draft(data: Path) -> Iterator[Path]:
    """Lock `data` against every other process, and give an empty folder in it to unpack in."""
    draft = data / DRAFT_NAME
    try:
        ensure_folder(data, parents=True)
        with locked(data, alone=True):
            finish_swap(data)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(mode=0o700)
            try:
                yield draft
            finally:
                if not is_swapping(data):
                    shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise BackupError(
            f"Cannot restore into {data}: {error.strerror}. Check that it is writable and has room"
        ) from None


def _refuse_to_replace(data: Path, url: str | None) -> None:
    if was_moved(data) and not url:
        raise InputError(
            f"The cloud in {data} uses PostgreSQL: add --database with an empty database, "
            "or --replace to make it an embedded cloud"
        )
    if _cloud_files_in(data) and not was_moved(data):
        raise InputError(
            f"{data} already holds a cloud: restore into another folder, "
            "or add --replace, which keeps the old files"
        )


def _unpack(streams: Iterator[Stream], draft: Path) -> None:
    (draft / ACCOUNTS_NAME).mkdir(mode=0o700)
    for name, pieces in streams:
        save_pieces(pieces, draft / name)
    sync_folder(draft / ACCOUNTS_NAME)


def _rekey(draft: Path, manifest: CloudManifest, key: RecoveryKey, data: Path) -> None:
    """Re-encrypt the directory with the key of `data`, so that no key file is overwritten."""
    with closing(SqliteDatabase(draft / STORE_NAME, manifest.directory_key, SCHEMA)) as directory:
        keep_recovery_key(directory, key.public)
        # A link or a pairing code may have been spent since, and a session logged out.
        directory.run("DELETE FROM passes")
        # A grant may have been revoked since, and the refresh token that it knows has been spent.
        directory.run("DELETE FROM oauth_grants")
        clear_state(directory)  # it tells of another machine's disks and schedule
        directory.run("PRAGMA journal_mode = DELETE")
        directory.run(f"PRAGMA rekey = \"x'{cloud_key(data, in_use=False).hex()}'\"")
    if (data / KEY_NAME).exists():
        write_private(draft / KEY_NAME, (data / KEY_NAME).read_bytes())


def _replay(draft: Path, manifest: CloudManifest, backups: Path, data: Path) -> bool:
    with ExitStack() as stack:
        restored, old = stack.enter_context(closing(FolderStorage(draft))), None
        with suppress(LapelError):  # damage may be why it is being replaced
            if (file := data / STORE_NAME).exists() and file.stat().st_size:
                old = stack.enter_context(closing(FolderStorage(data, to_replace=True)))
        return replay_ledgers(restored, manifest.at, backups, old)


def _open_and_count(draft: Path) -> tuple[int, int, int]:
    """Open each file, which migrates it. Returns the numbers of accounts, hubs and records."""
    with closing(FolderStorage(draft)) as storage:
        keys: dict[str, bytes] = dict(storage.directory.rows("SELECT id, key FROM accounts"))
        records = 0
        for id in storage.accounts() - keys.keys():
            storage.erase(id)  # it was deleted while the backup ran, or since
        for id, key in keys.items():
            with closing(storage.replica(id, key)) as replica:
                records += current_records(replica)
        storage.directory.empty_log()  # the log is not moved, and `close` would hide a failure
        return len(keys), storage.directory.value("SELECT count(*) FROM hubs"), records


def _into_folder(draft: Path, data: Path) -> Path | None:
    """Swap the files in one by one, as `data` may be a mount point. Returns where the old went."""
    aside = next(path for n in count(1) if not (path := data / f"replaced-{n}").exists())
    leaving = [(data / name, aside / name) for name in _cloud_files_in(data)]
    if leaving and (draft / KEY_NAME).exists():
        leaving.append((draft / KEY_NAME, aside / KEY_NAME))  # so that the old cloud still opens
    sync_folder(draft)
    swap(data, [*leaving, *((draft / name, data / name) for name in _RESTORED_FILES)])
    return aside if leaving else None


def _into_postgres(draft: Path, data: Path, url: str) -> None:
    from lapel_cloud.storage.move import move

    move(draft, url)
    mark_moved(data)


def _cloud_files_in(data: Path) -> list[str]:
    return [name for name in _CLOUD_FILES if (data / name).exists()]

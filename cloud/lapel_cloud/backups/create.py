"""Making a backup, while the cloud goes on serving."""

import secrets
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from lapel.errors import BackupError, InputError
from lapel.maintenance.backup.archive import scratch_for, writing, writing_in
from lapel.maintenance.backup.retention import Rotation, Series, on_same_disk
from lapel.maintenance.backup.snapshot import snapshot
from lapel.memory import system_clock
from lapel.settings import FILE_NAME
from lapel.store.keys import KEY_BYTES
from lapel_cloud.backups.contents import (
    MANIFEST_NAME,
    CloudManifest,
    Stream,
    recipient_of,
    replica_name,
)
from lapel_cloud.backups.ledgers import begin_ledgers
from lapel_cloud.storage import Storage, open_storage
from lapel_cloud.storage.folder import STORE_NAME, cloud_key, was_moved


@dataclass(frozen=True, slots=True)
class CloudBackup:
    path: Path
    bytes: int
    removed: list[Path]
    spared: list[Path]
    """Old backups that were kept: each is the last that an earlier recovery key opens."""
    same_disk: bool
    """Whether one failing disk would take both the backup and an embedded cloud."""


def back_up(data: Path, url: str | None, folder: Path, keep: int | None = None) -> CloudBackup:
    """Add a backup to `folder`, and only then remove all but the newest `keep`."""
    if not (data.is_dir() and (url or was_moved(data) or (data / STORE_NAME).exists())):
        raise InputError(f"{data} holds no cloud to back up: check --data")
    with closing(open_storage(data, url)) as storage, _one_at_a_time(data), writing_in(folder):
        recipient = recipient_of(storage.directory)
        if recipient is None:
            raise BackupError(
                "This cloud has no recovery key yet: make one with `lapel cloud recovery-key`"
            )
        # Not its parents: they may be the mount point of a disk that is missing.
        folder.mkdir(mode=0o700, exist_ok=True)
        series = Series(folder, "cloud", recipient.series)
        series.sweep()
        path = series.next_path(system_clock())
        begin_ledgers(storage, folder)
        _write(path, recipient.public, data, url, storage)
        rotation = series.rotate(keep) if keep else Rotation()
        same_disk = not url and on_same_disk(data, folder)
        return CloudBackup(path, path.stat().st_size, rotation.removed, rotation.spared, same_disk)


def _write(path: Path, public: bytes, data: Path, url: str | None, storage: Storage) -> None:
    if url:
        from lapel_cloud.backups.postgres import postgres_streams

        key = secrets.token_bytes(KEY_BYTES)
        streams = postgres_streams(url, storage, key, data / ".backup-scratch")
    else:
        key = cloud_key(data, in_use=True)
        streams = _embedded_streams(data, storage, key, scratch_for(path, "store"))
    manifest = CloudManifest(format=1, at=system_clock(), directory_key=key)
    with writing(path, public, "cloud") as archive, closing(streams):
        archive.add(MANIFEST_NAME, manifest.model_dump_json().encode())
        if (data / FILE_NAME).exists():
            archive.add(FILE_NAME, (data / FILE_NAME).read_bytes())
        for name, pieces in streams:
            archive.add(name, pieces)


def _embedded_streams(
    data: Path, storage: Storage, key: bytes, scratch: Path
) -> Generator[Stream, None, None]:
    """Snapshot each file by itself. That is enough, since sync relies only on an account's own.

    The directory comes last, so that it lacks whatever was revoked or deleted meanwhile.
    """
    directory, stored = storage.directory, storage.accounts()
    storage.refuse_if_lost()
    for id, its_key in directory.rows("SELECT id, key FROM accounts ORDER BY id"):
        if id not in stored:
            continue
        with ExitStack() as stack:
            try:
                pieces = stack.enter_context(snapshot(data / replica_name(id), its_key, scratch))
            except BackupError:
                if directory.value("SELECT 1 FROM accounts WHERE id = ?", id):
                    raise
                continue  # deleted just now
            yield replica_name(id), pieces
    with snapshot(data / STORE_NAME, key, scratch) as pieces:
        yield STORE_NAME, pieces


@contextmanager
def _one_at_a_time(data: Path) -> Iterator[None]:
    try:
        held = FileLock(data / "backup.lock", mode=0o600).acquire(blocking=False)
    except Timeout:
        raise BackupError("Another backup of this cloud is under way: wait for it") from None
    except OSError as error:
        raise BackupError(f"Cannot use the folder {data}: {error.strerror}") from None
    with held:
        yield

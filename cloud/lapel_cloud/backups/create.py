"""Making a backup, while the cloud goes on serving."""

import secrets
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from lapel.errors import BackupError, InputError
from lapel.maintenance.backup.archive import scratch_for, writing, writing_in
from lapel.maintenance.backup.recovery_key import key_id
from lapel.maintenance.backup.retention import SPARED, Rotation, Series, on_same_disk
from lapel.maintenance.backup.schedule import seems_unplugged
from lapel.maintenance.backup.snapshot import snapshot
from lapel.memory import Clock, system_clock
from lapel.memory.ledger.backup_log import Backup
from lapel.settings import FILE_NAME, BackupSettings
from lapel.store.database import Database
from lapel.store.keys import KEY_BYTES
from lapel.system.files import ensure_folder
from lapel_cloud.backups import state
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

    @property
    def warnings(self) -> list[str]:
        return [state.SAME_DISK] * self.same_disk + [f"{path} {SPARED}" for path in self.spared]


@dataclass(frozen=True, slots=True)
class _Source:
    """The cloud that is backed up. `storage` is the backup's own, so sync waits for none of it."""

    data: Path
    url: str | None
    storage: Storage
    stopping: Callable[[], bool] = lambda: False


def back_up(data: Path, url: str | None, folder: Path, keep: int | None = None) -> CloudBackup:
    """Add a backup to `folder`, and only then remove all but the newest `keep`."""
    if not (data.is_dir() and (url or was_moved(data) or (data / STORE_NAME).exists())):
        raise InputError(f"{data} holds no cloud to back up: check --data")
    with closing(open_storage(data, url)) as storage, _backup_lock(data, url) as is_ours:
        if not is_ours:
            raise BackupError("Another backup of this cloud is under way: wait for it")
        with writing_in(folder):
            return _add(_Source(data, url, storage), folder.resolve(), keep, system_clock())


def back_up_if_due(
    data: Path,
    url: str | None,
    schedule: BackupSettings,
    clock: Clock,
    stopping: Callable[[], bool],
) -> CloudBackup | None:
    """None if another process is making the backup, or has made it."""
    assert schedule.to
    folder = Path(schedule.to)
    with _backup_lock(data, url) as is_ours:
        if not is_ours:
            return None
        with closing(open_storage(data, url)) as storage, writing_in(folder):
            _finish_interrupted(storage.directory)
            if not state.is_backup_due(storage.directory, schedule, now := clock()):
                return None
            if seems_unplugged(state.load_state(storage.directory).last_in(folder), folder, data):
                raise BackupError(
                    f"The disk that had {folder} seems not to be mounted: mount it. If the folder "
                    f"has moved to the cloud's disk, run `lapel cloud backup --to {folder}` once"
                )
            return _add(_Source(data, url, storage, stopping), folder, schedule.keep, now)


def _finish_interrupted(directory: Database) -> None:
    """Count a backup whose process died between writing it and noting that."""
    begun = state.load_state(directory).begun
    if begun and begun.path.exists():
        with state.editing(directory) as noted:
            noted.finish(begun)


def _add(source: _Source, folder: Path, keep: int | None, now: datetime) -> CloudBackup:
    directory = source.storage.directory
    recipient = recipient_of(directory)
    if recipient is None:
        raise BackupError(
            "This cloud has no recovery key yet: make one with `lapel cloud recovery-key`"
        )
    # Not its parents: they may be the mount point of a disk that is missing.
    ensure_folder(folder)
    series = Series(folder, "cloud", recipient.series)
    series.sweep()
    path, same_disk = series.next_path(now), on_same_disk(source.data, folder)
    backup = Backup(path=path, at=now, key_id=key_id(recipient.public), same_disk=same_disk)
    with state.editing(directory) as noted:
        noted.begun = backup
    begin_ledgers(source.storage, folder)
    _write(source, path, recipient.public)
    with state.editing(directory) as noted:
        noted.finish(backup)
    rotation = series.rotate(keep) if keep else Rotation()
    size = path.stat().st_size
    return CloudBackup(path, size, rotation.removed, rotation.spared, same_disk and not source.url)


def _write(source: _Source, path: Path, public: bytes) -> None:
    data = source.data
    if source.url:
        from lapel_cloud.backups.postgres import postgres_streams

        key, scratch = secrets.token_bytes(KEY_BYTES), data / ".backup-scratch"
        streams = postgres_streams(source.url, source.storage, key, scratch, source.stopping)
    else:
        key = cloud_key(data, in_use=True)
        streams = _embedded_streams(source, key, scratch_for(path, "store"))
    manifest = CloudManifest(format=1, at=system_clock(), directory_key=key)
    with writing(path, public, "cloud") as archive, closing(streams):
        archive.add(MANIFEST_NAME, manifest.model_dump_json().encode())
        if (data / FILE_NAME).exists():
            archive.add(FILE_NAME, (data / FILE_NAME).read_bytes())
        for name, pieces in streams:
            archive.add(name, pieces)


def _embedded_streams(source: _Source, key: bytes, scratch: Path) -> Generator[Stream, None, None]:
    """Snapshot each file by itself. That is enough, since sync relies only on an account's own.

    The directory comes last, so that it lacks whatever was revoked or deleted meanwhile.
    """
    data, storage, stopping = source.data, source.storage, source.stopping
    directory, stored = storage.directory, storage.accounts()
    storage.refuse_if_lost()
    for id, its_key in directory.rows("SELECT id, key FROM accounts ORDER BY id"):
        if id not in stored:
            continue
        with ExitStack() as stack:
            try:
                file = data / replica_name(id)
                pieces = stack.enter_context(snapshot(file, its_key, scratch, stopping))
            except BackupError:
                if directory.value("SELECT 1 FROM accounts WHERE id = ?", id):
                    raise
                continue  # deleted just now
            yield replica_name(id), pieces
    with snapshot(data / STORE_NAME, key, scratch, stopping) as pieces:
        yield STORE_NAME, pieces


@contextmanager
def _backup_lock(data: Path, url: str | None) -> Iterator[bool]:
    """Whether this process got it. Those that share a database need not share a folder."""
    if url:
        from lapel_cloud.backups.postgres import backup_lock

        with backup_lock(url) as is_ours:
            yield is_ours
        return
    try:
        held = FileLock(data / "backup.lock", mode=0o600).acquire(blocking=False)
    except Timeout:
        held = None
    except OSError as error:
        raise BackupError(f"Cannot use the folder {data}: {error.strerror}") from None
    with held or nullcontext():
        yield held is not None

"""Backing a hub up, and the streams that its backup holds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import AwareDatetime, BaseModel, ConfigDict

from lapel.errors import BackupError
from lapel.maintenance.backup import state
from lapel.maintenance.backup.archive import scratch_for, writing, writing_in
from lapel.maintenance.backup.receipts import note_backed_up
from lapel.maintenance.backup.recovery_key import RecoveryKey, key_id
from lapel.maintenance.backup.retention import Rotation, Series, on_same_disk
from lapel.maintenance.backup.schedule import seems_unplugged
from lapel.maintenance.backup.snapshot import snapshot
from lapel.memory import Memory
from lapel.memory.ledger.backup_log import Backup, BackupState, public_key
from lapel.memory.ledger.copies import write_copy
from lapel.settings import FILE_NAME
from lapel.store.keys import KeyFile
from lapel.store.outbox import LAST_BACKUP
from lapel.system.files import ensure_folder

MANIFEST = "manifest.json"
SETTINGS = "settings.toml"
STORE = "memory.db"


class Manifest(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    at: AwareDatetime
    keys: bytes
    """As in a key file with no passphrase."""
    had_passphrase: bool


@dataclass(frozen=True, slots=True)
class BackupResult:
    backup: Backup
    size: int
    rotation: Rotation
    new_key: RecoveryKey | None
    """If the hub had no recovery key. The caller must show it, since it is kept nowhere."""


def back_up(
    memory: Memory, to: Path, keep: int | None = None, stopping: Callable[[], bool] = lambda: False
) -> BackupResult:
    """Write a backup into the folder `to`, or to that new file if it has a suffix.

    With `keep`, only that many backups stay in the folder.
    """
    with _backup_lock(memory.home), writing_in(to):
        to = to.resolve()
        with state.editing(memory.store) as backup_state:
            series = Series(to, "hub", backup_state.owner)
        path = _path_for(series, memory)
        # A new recovery key is saved only once the backup has succeeded, since only then is it
        # shown to the user.
        public, new_key = public_key(memory.store), RecoveryKey.new()
        note_backed_up(memory.store)
        backup = _write(memory, path, public or new_key.public, stopping)
        note_backed_up(memory.store)  # again, for records stored before the snapshot began
        write_copy(memory.store, memory.writer.keys, path.parent)
        size = path.stat().st_size
        with state.editing(memory.store) as backup_state:
            backup_state.add(backup)
            if path.parent == scheduled_folder(memory):
                backup_state.error = None
            memory.store.set_meta(LAST_BACKUP, backup.at.isoformat())
            if not public:
                state.set_recovery_key(memory.store, new_key)
        memory.keep_ledger()
        rotation = series.rotate(keep) if keep and path.parent == to else Rotation()
    return BackupResult(backup, size, rotation, None if public else new_key)


def scheduled_folder(memory: Memory) -> Path | None:
    to = memory.settings.backup.to
    return Path(to).expanduser().resolve() if to else None


def prepare_scheduled_folder(memory: Memory, folder: Path) -> None:
    """Make the folder, unless its disk seems to be unplugged."""
    last = BackupState.load(memory.store).last_in(folder)
    with writing_in(folder):
        if seems_unplugged(last, folder, memory.home):
            raise BackupError(
                f"The disk that had {folder} seems to be unplugged: plug it in. "
                f"If the folder has moved to the hub's disk, run `lapel backup --to {folder}` once"
            )
    make_folder(folder)


def make_folder(folder: Path) -> None:
    """Make the folder, but not its parents: if they are missing, so is the disk."""
    with writing_in(folder):
        ensure_folder(folder)


@contextmanager
def _backup_lock(home: Path) -> Iterator[None]:
    try:
        held = FileLock(home / "backup.lock", mode=0o600).acquire(0)
    except Timeout:
        raise BackupError(f"Another backup of {home} is under way: try again later") from None
    with held:
        yield


def _path_for(series: Series, memory: Memory) -> Path:
    to = series.folder
    if to.is_dir() or not (to.suffix or to.exists()):
        make_folder(to)
        series.sweep()
        return series.next_path(memory.store.clock())
    if to.exists():
        raise BackupError(f"{to} exists, and a backup replaces nothing: name a folder or new file")
    return to


def _write(memory: Memory, path: Path, public: bytes, stopping: Callable[[], bool]) -> Backup:
    keys, at = memory.writer.keys, memory.store.clock()
    wrapped = KeyFile.for_home(memory.home).has_passphrase
    manifest = Manifest(at=at, keys=keys.material, had_passphrase=wrapped)
    store, scratch = memory.store.database.path, scratch_for(path, "store")
    memory.store.scrub()  # or the index might carry forgotten words into the backup
    with writing(path, public, "hub") as archive:
        archive.add(MANIFEST, manifest.model_dump_json().encode())
        archive.add(SETTINGS, _settings(memory.home))
        # Audio would outlive its days in a backup.
        with snapshot(store, keys.database, scratch, stopping, without="audio") as pieces:
            archive.add(STORE, pieces)
    return Backup(path=path, at=at, key_id=key_id(public), same_disk=on_same_disk(path, store))


def _settings(home: Path) -> bytes:
    with suppress(FileNotFoundError):
        return (home / FILE_NAME).read_bytes()
    return b""

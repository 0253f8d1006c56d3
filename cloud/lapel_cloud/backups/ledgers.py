"""What a restore of the cloud must not undo, kept in a folder beside its backups.

The directory's ledger is plain JSON of random ids and hashes. Each account's is sealed by its key.
"""

from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from lapel import Memory
from lapel.errors import LapelError
from lapel.maintenance.backup.archive import writing_in
from lapel.maintenance.backup.replica_ledgers import ReplicaLedger
from lapel.memory import system_clock
from lapel.memory.ledger.contents import (
    SUFFIX,
    login_name,
    read_ledger,
    unreadable,
)
from lapel.memory.ledger.lineage import drop_later, is_dropped, lineage, next_in_line
from lapel.store.database import Database
from lapel.system.files import ensure_folder, write_private
from lapel_cloud.backups.contents import recipient_of
from lapel_cloud.storage import Storage
from lapel_cloud.storage.folder import FolderStorage
from lapel_cloud.storage.revocations import keep_revoked, revoked

_DIRECTORY = "directory.json"
_FOLDER = "ledger_folder"
_WRITTEN = "ledger_written"
"""A key in the directory's `meta`: the hash of the ledger as it was last written."""


class DirectoryLedger(BaseModel):
    at: AwareDatetime
    deleted: list[str]
    revoked: list[str]
    passwords: dict[str, str]
    """For each account, a digest of its password hash, which only tells whether that changed."""


def begin_ledgers(storage: Storage, backups: Path) -> None:
    """Write every ledger beside the backups, and note the folder for `keep_ledgers`."""
    directory = storage.directory
    folder = _folder_in(backups, directory)
    ensure_folder(folder)
    _set_meta(directory, _FOLDER, str(folder.absolute()))
    _write_directory(directory, folder)
    for id in storage.accounts():
        with suppress(LapelError):  # deleted meanwhile, or damaged, which the backup reports
            if key := _key_of(storage, id):
                with closing(storage.replica(id, key)) as replica:
                    ReplicaLedger(replica, key).write(folder / id)
    drop_later(folder)


def keep_ledgers(storage: Storage, replicas: Mapping[str, Memory]) -> None:
    """Write the ledgers that have changed. Only the open `replicas` can have any changes."""
    directory = storage.directory
    if (path := _meta(directory, _FOLDER)) is None:
        return
    folder = Path(path)
    with writing_in(folder):
        if is_dropped(
            folder
        ):  # this is a trial restore, and the original cloud has removed its folder
            return
        drop_later(folder)
        if _meta(directory, _WRITTEN) != _digest(_ledger_of(directory)):
            _write_directory(directory, _existing(folder))
        for id, memory in replicas.items():
            key = _key_of(storage, id)
            if key and not (ledger := ReplicaLedger(memory, key)).is_written:
                ledger.write(_existing(folder) / id)


def replay_ledgers(
    restored: FolderStorage, made: datetime, backups: Path, old: Storage | None
) -> bool:
    """Redo in `restored` the deletions, revocations and erasures that came after the backup.

    `old` is the cloud that is being replaced, if any. Returns whether there was any ledger.
    """
    directory = restored.directory
    folders = _folders_for(_folder_in(backups.absolute(), directory), old)
    ledgers = [ledger for folder in folders for ledger in _read_directory(folder)]
    if old:
        with suppress(LapelError):  # damage may be why it is being replaced
            ledgers.append(_ledger_of(old.directory))
    with directory.transaction():
        for ledger in ledgers:
            _replay_directory(directory, ledger, made)
        directory.run("DELETE FROM meta WHERE key IN (?, ?)", _FOLDER, _WRITTEN)
    for folder in folders[-1:]:
        with suppress(OSError):  # the disk may be read-only
            drop_later(folder)
            (own := next_in_line(folder)).mkdir(mode=0o700)
            _set_meta(directory, _FOLDER, str(own))
    for id, key in directory.rows("SELECT id, key FROM accounts"):
        found = [read_ledger(folder / id, key) for folder in folders]
        if old and id in old.accounts():
            with suppress(LapelError), closing(old.replica(id, key)) as replica:
                found.append(ReplicaLedger(replica, key).current())
        # An account that was first used while the backup ran has no file in it.
        with closing(restored.open_or_create(id, key)) as replica:
            ReplicaLedger(replica, key).replay(filter(None, found))
    return bool(ledgers)


def _folders_for(original: Path, old: Storage | None) -> list[Path]:
    """The ledger folders to replay. Any later than the one `old` uses are from trial restores."""
    folders = lineage(original)
    with suppress(LapelError, ValueError):
        if old and (kept := _meta(old.directory, _FOLDER)):
            return folders[: folders.index(Path(kept)) + 1]
    return folders


def _replay_directory(directory: Database, ledger: DirectoryLedger, made: datetime) -> None:
    def delete(table: str, column: str, values: Iterable[object]) -> None:
        directory.run_many(f"DELETE FROM {table} WHERE {column} = ?", zip(values))

    delete("accounts", "id", ledger.deleted)
    directory.run_many("INSERT OR IGNORE INTO deleted_accounts VALUES (?)", zip(ledger.deleted))
    keep_revoked(directory, ended := set(ledger.revoked))
    revocable = (("tokens", "hash"), ("hubs", "id"), ("meta", "value"), ("packs", "sha256"))
    for table, column in revocable:
        held = directory.column(f"SELECT {column} FROM {table}")
        delete(table, column, [each for each in held if login_name(each) in ended])
    # A copy that was not revoked with its original had been confirmed.
    directory.run("UPDATE hubs SET copy_of = NULL WHERE copy_of NOT IN (SELECT id FROM hubs)")
    if ledger.at >= made:
        own = _ledger_of(directory).passwords
        changed = [id for id in own if ledger.passwords.get(id, own[id]) != own[id]]
        delete("passwords", "account", changed)


def _ledger_of(directory: Database) -> DirectoryLedger:
    passwords = directory.rows("SELECT account, hash FROM passwords ORDER BY account")
    return DirectoryLedger(
        at=system_clock(),
        deleted=sorted(directory.column("SELECT id FROM deleted_accounts")),
        revoked=sorted(revoked(directory)),
        passwords={id: login_name(hash) for id, hash in passwords},
    )


def _digest(ledger: DirectoryLedger) -> str:
    return login_name(ledger.model_dump_json(exclude={"at"}))


def _write_directory(directory: Database, folder: Path) -> None:
    """No transaction is open while the backups' disk is written, since it may be slow.

    If one process overwrites a newer ledger with an older one, it also stores the older hash in
    `_WRITTEN`, so the next `keep_ledgers` writes it again.
    """
    ledger = _ledger_of(directory)
    write_private(folder / _DIRECTORY, ledger.model_dump_json().encode())
    _set_meta(directory, _WRITTEN, _digest(ledger))
    for id in ledger.deleted:
        (folder / id).unlink(missing_ok=True)


def _read_directory(folder: Path) -> list[DirectoryLedger]:
    try:
        return [DirectoryLedger.model_validate_json((folder / _DIRECTORY).read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValidationError):
        raise unreadable(folder / _DIRECTORY) from None


def _folder_in(backups: Path, directory: Database) -> Path:
    recipient = recipient_of(directory)
    assert recipient
    return backups / f"cloud-{recipient.series}{SUFFIX}"


def _existing(folder: Path) -> Path:
    """Raise if the folder is missing, so that it is not made anew under an empty mount point."""
    folder.stat()
    return folder


def _key_of(storage: Storage, id: str) -> bytes | None:
    sealed = storage.directory.value("SELECT key FROM accounts WHERE id = ?", id)
    return storage.unseal(sealed, id) if sealed else None


def _meta(directory: Database, key: str) -> str | None:
    value: str | None = directory.value("SELECT value FROM meta WHERE key = ?", key)
    return value


def _set_meta(directory: Database, key: str, value: str) -> None:
    directory.run(
        "INSERT INTO meta (key, value) VALUES (?, ?) "
        "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
        *(key, value),
    )

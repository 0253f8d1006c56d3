"""The embedded cloud: one encrypted file for the directory, and one for each account."""

import fcntl
import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from lapel import InputError, LockedError, StoreError
from lapel.errors import DamagedError
from lapel.maintenance.backup.snapshot import opens
from lapel.store.keys import KeyFile
from lapel.store.replica_copies import replica_file
from lapel.store.sqlite import SqliteDatabase
from lapel.system.atomic_rename import finish_swap
from lapel.system.files import ensure_folder, write_private

STORE_NAME = "directory.db"
KEY_NAME = "cloud.key"
MOVED_NAME = "uses-postgresql"
DRAFT_NAME = ".restore-draft"
KEY_FILE_VARIABLE = "LAPEL_CLOUD_KEY_FILE"
PASSPHRASE_VARIABLE = "LAPEL_CLOUD_PASSPHRASE"
SQL = Path(__file__).parent.parent / "schema"
SECOND_RELEASE = ("hub_names", "oauth", "reads", "form_receipts", "packs")
"""The topics that it added, each with a file for SQLite and one for PostgreSQL."""
SCHEMA = {
    3: [SQL / "accounts.sql", SQL / "logins.sql", SQL / "alerts.sql"],
    4: [SQL / f"{topic}.sql" for topic in SECOND_RELEASE],
}

_HAS_REPLICA = "has replica "
"""In the directory's `meta`, before the id of each account whose file has been made."""
# A hub that has synced also proves that there was a file, even if no `meta` row notes it.
_WITH_REPLICAS = f"""
SELECT id, name FROM accounts WHERE (?1 IS NULL OR id = ?1) AND (
    '{_HAS_REPLICA}' || id IN (SELECT key FROM meta)
    OR id IN (SELECT account FROM hubs WHERE last_sync IS NOT NULL)
)
"""
_ROOM_NEEDED = 32 * 2**20  # bytes
_TRIAL_WRITE = 64 * 1024  # bytes


class FolderStorage:
    def __init__(self, data: Path, *, to_move: bool = False, to_replace: bool = False) -> None:
        """Open the folder under a lock that other processes may share.

        `to_move` takes the lock alone, for a move to PostgreSQL. `to_replace` takes none and leaves
        the draft alone, for a restore, which holds the lock already.
        """
        self._data, self._accounts = data, data / "accounts"
        self._last_checked: dict[str, tuple[int, int, int]] = {}
        with ExitStack() as undo:
            if not to_replace:
                undo.enter_context(locked(data, alone=to_move))
                finish_swap(data)  # of a restore that was cut short
                shutil.rmtree(data / DRAFT_NAME, ignore_errors=True)
            if was_moved(data) and not to_move:
                raise InputError(
                    f"The cloud in {data} keeps its data in PostgreSQL: "
                    "add --database URL, or set LAPEL_CLOUD_DATABASE"
                )
            self._refuse_without_directory(data / STORE_NAME)
            key = cloud_key(data, in_use=(data / STORE_NAME).exists())
            self.directory = SqliteDatabase(data / STORE_NAME, key, SCHEMA)
            self._lock = undo.pop_all()
        self._note_replicas(self.accounts())

    def close(self) -> None:
        self.directory.close()
        self._lock.close()

    def replica(self, account: str, key: bytes) -> SqliteDatabase:
        self.refuse_if_lost(account)
        return self.open_or_create(account, key)

    def open_or_create(self, account: str, key: bytes) -> SqliteDatabase:
        """Like `replica`, but a lost file is made anew rather than refused."""
        try:
            ensure_folder(self._accounts)
        except OSError as error:
            raise StoreError(f"Cannot use the folder {self._accounts}: {error.strerror}") from None
        replica = replica_file(self._files(account)[0], key)
        self._note_replicas({account})
        return replica

    def refuse_if_lost(self, account: str | None = None) -> None:
        if account and self._has_file(account):
            return
        for id, name in self.directory.rows(_WITH_REPLICAS, account):
            # Asked again, since the account may have been deleted just now.
            if not self._has_file(id) and self.directory.rows(_WITH_REPLICAS, id):
                raise self._damaged(id, name, "empty or gone")

    def refuse_if_damaged(self) -> None:
        """Only a file that has changed since it last opened is tried again."""
        for id, name, key in self.directory.rows("SELECT id, name, key FROM accounts"):
            with suppress(OSError):  # it was never used, or has just been deleted
                stat = (file := self._files(id)[0]).stat()
                state = (stat.st_ino, stat.st_size, stat.st_ctime_ns)
                if self._last_checked.get(id) != state and not opens(file, key) and file.exists():
                    raise self._damaged(id, name, "damaged")
                self._last_checked[id] = state

    def refuse_if_full(self) -> None:
        """Checks the free space, and also tries a write, which finds limits such as a quota."""
        folder = self._accounts if self._accounts.is_dir() else self._data
        try:
            free = shutil.disk_usage(folder).free
            with tempfile.TemporaryFile(dir=folder) as trial:
                trial.write(bytes(_TRIAL_WRITE))
        except OSError as error:
            raise StoreError(f"Cannot write in {folder}: {error.strerror}") from None
        if free < _ROOM_NEEDED:
            raise StoreError(f"The disk of {folder} is full: make room on it")

    def accounts(self) -> set[str]:
        return {file.name.partition(".")[0] for file in self._accounts.glob("*.db*")}

    def size(self, account: str) -> int:
        size = 0
        for file in self._files(account):
            with suppress(FileNotFoundError):  # the log goes when its last user closes it
                size += file.stat().st_size
        return size

    def erase(self, account: str) -> None:
        self.directory.run("DELETE FROM meta WHERE key = ?", _HAS_REPLICA + account)
        self.directory.empty_log()  # its old pages hold the replica's key
        for file in self._files(account):
            try:
                file.unlink(missing_ok=True)
            except OSError as error:
                raise StoreError(f"Cannot remove {file}: {error.strerror}") from None

    def seal(self, secret: bytes, owner: str) -> bytes:
        """Nothing to do: the directory's whole file is encrypted."""
        return secret

    def unseal(self, sealed: bytes, owner: str) -> bytes:
        return sealed

    def _damaged(self, account: str, name: str, how: str) -> DamagedError:
        return DamagedError(
            f"{self._files(account)[0]}, which holds the account {name!r}, is {how}: "
            "stop the cloud and put it back, or run `lapel cloud restore BACKUPS --replace`"
        )

    def _refuse_without_directory(self, directory: Path) -> None:
        """Refuse replicas with no directory: a new one would tell each hub its account is gone."""
        if self.accounts() and not (directory.exists() and directory.stat().st_size):
            raise StoreError(
                f"{directory} is empty or gone, and {self._accounts} cannot be read without it: "
                "put it back, or run `lapel cloud restore BACKUPS --replace`"
            )

    def _note_replicas(self, accounts: set[str]) -> None:
        with suppress(StoreError):  # a full disk must not keep anyone from reading
            sql = "SELECT key FROM meta WHERE key GLOB ?"
            noted = set(self.directory.column(sql, f"{_HAS_REPLICA}*"))
            new = [id for id in accounts if _HAS_REPLICA + id not in noted and self._has_file(id)]
            if new:
                with self.directory.transaction():
                    sql = "INSERT OR IGNORE INTO meta (key, value) VALUES (?, 'yes')"
                    self.directory.run_many(sql, [(_HAS_REPLICA + id,) for id in new])

    def _has_file(self, account: str) -> bool:
        with suppress(OSError):
            return self._files(account)[0].stat().st_size > 0
        return False

    def _files(self, account: str) -> list[Path]:
        return [self._accounts / f"{account}.db{ending}" for ending in ("", "-wal", "-shm")]


def cloud_key(data: Path, *, in_use: bool) -> bytes:
    """Load the cloud's key, creating it if it is missing and not `in_use`.

    The variables differ from a hub's, since both may run on one machine.
    """
    file = KeyFile(Path(os.environ.get(KEY_FILE_VARIABLE) or data / KEY_NAME).expanduser())
    unlock = file.load if in_use else file.load_or_create
    try:
        return unlock(os.environ.get(PASSPHRASE_VARIABLE)).database
    except LockedError as error:
        advice = str(error).replace("LAPEL_KEY_FILE", KEY_FILE_VARIABLE)
        raise LockedError(advice.replace("LAPEL_PASSPHRASE", PASSPHRASE_VARIABLE)) from None


def was_moved(data: Path) -> bool:
    return (data / MOVED_NAME).exists()


def mark_moved(data: Path) -> None:
    if was_moved(data):
        return
    try:
        write_private(data / MOVED_NAME, b"This cloud's data is in PostgreSQL: pass --database.\n")
    except OSError as error:
        raise StoreError(f"Cannot use the folder {data}: {error.strerror}") from None


def locked(data: Path, *, alone: bool) -> BinaryIO:
    try:
        descriptor = os.open(data / "in-use.lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise StoreError(f"Cannot use the folder {data}: {error.strerror}") from None
    file = os.fdopen(descriptor, "rb")
    try:
        fcntl.flock(file, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise StoreError(
            f"The cloud in {data} is running: stop it first"
            if alone
            else f"The cloud in {data} is being moved to PostgreSQL or restored: wait for that"
        ) from None
    return file

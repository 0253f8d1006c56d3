"""A copy of a SQLCipher file as it stood at one moment, while others go on writing to it."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlcipher3

from lapel.errors import BackupError
from lapel.maintenance.backup.archive import pieces_of
from lapel.store.database import WAIT_SECONDS
from lapel.store.sqlite import being_copied

_PAGES_AT_ONCE = 1024
_DISK_ERRORS = ("disk is full", "disk I/O error", "unable to open", "readonly database")
"""SQLite's words: an error from the driver's `backup` carries no code."""


@contextmanager
def snapshot(
    path: Path,
    key: bytes,
    scratch: Path,
    stopping: Callable[[], bool] = lambda: False,
    *,
    without: str | None = None,
) -> Iterator[Iterator[bytes]]:
    """The bytes of a checked copy, which lies at `scratch` meanwhile, encrypted by the same key.

    `without` names a table that is emptied in the copy.
    Reading the file itself would not do: closing it drops this process's SQLite locks.
    """

    def check_stop(*_: int) -> None:
        refuse_if_stopping(stopping)

    def pieces() -> Iterator[bytes]:
        for piece in pieces_of(scratch):
            check_stop()
            yield piece

    scratch.unlink(missing_ok=True)
    try:
        scratch.touch(mode=0o600)
        try:
            with being_copied(path):
                _copy(path, key, scratch, check_stop)
            if without:
                _empty(scratch, key, without)
            _check(scratch, key, stopping)
        except (sqlcipher3.Error, MemoryError) as error:  # SQLCipher's, for a bad first page
            check_stop()
            raise _explained(error, path, scratch) from None
        yield pieces()
    finally:
        scratch.unlink(missing_ok=True)


def refuse_if_stopping(stopping: Callable[[], bool]) -> None:
    if stopping():
        raise BackupError("The backup was stopped before it was complete")


def opens(path: Path, key: bytes) -> bool:
    """False for a file that is cut short, or whose header or schema is damaged."""
    try:
        with _connected(path, key, "mode=rw") as connection:
            connection.execute("SELECT count(*) FROM sqlite_schema").fetchall()
    except (sqlcipher3.Error, MemoryError):
        return False
    return True


def _copy(path: Path, key: bytes, scratch: Path, check_stop: Callable[..., None]) -> None:
    # No locks and no journal for the copy: it is ours alone, and may be on a network share.
    with _connected(path, key, "mode=rw") as source, _connected(scratch, key, "nolock=1") as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        copy.execute("PRAGMA synchronous = OFF")
        # Outside a transaction, each write by another would start the copy again.
        source.execute("BEGIN")
        source.execute("SELECT count(*) FROM sqlite_schema").fetchall()
        source.backup(copy, pages=_PAGES_AT_ONCE, progress=check_stop)


def _empty(scratch: Path, key: bytes, table: str) -> None:
    """Its pages are overwritten, and stay in the file: a VACUUM would need room for another."""
    with _connected(scratch, key, "immutable=1") as copy:
        if not copy.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall():
            return
    # The copy is in WAL mode, as its source is, and `nolock` opens no such file for writing.
    with _connected(scratch, key, "vfs=unix-none") as copy:
        for pragma in ("locking_mode = EXCLUSIVE", "journal_mode = OFF", "secure_delete = ON"):
            copy.execute(f"PRAGMA {pragma}")
        copy.execute(f"DELETE FROM {table}")


def _check(scratch: Path, key: bytes, stopping: Callable[[], bool]) -> None:
    """Raise if the copy is damaged, so that such copies never rotate the good backups away."""
    with _connected(scratch, key, "immutable=1") as copy:
        copy.set_progress_handler(stopping, 100_000)
        if copy.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise sqlcipher3.DatabaseError("it fails SQLite's check")


@contextmanager
def _connected(path: Path, key: bytes, options: str) -> Iterator[sqlcipher3.Connection]:
    uri = f"{path.absolute().as_uri()}?{options}"
    connection = sqlcipher3.connect(uri, uri=True, timeout=WAIT_SECONDS, isolation_level=None)
    with closing(connection):
        connection.execute("PRAGMA cipher_log_level = NONE")
        connection.execute(f"PRAGMA key = \"x'{key.hex()}'\"")
        connection.execute("PRAGMA temp_store = MEMORY")
        yield connection


def _explained(error: Exception, path: Path, scratch: Path) -> BackupError:
    if any(words in str(error) for words in _DISK_ERRORS):
        return BackupError(
            f"Cannot copy {path} to {scratch.parent}: {error}. "
            "Check that the disk is plugged in, writable and has room"
        )
    return BackupError(
        f"{path} seems damaged, and was not backed up ({error}): keep the older backups. "
        "On a hub, run `lapel doctor`"
    )

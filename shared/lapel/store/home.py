"""A hub's folder: opening its key and its store, and the lock on the folder."""

import fcntl
import glob
import os
import shutil
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from lapel.errors import BusyError, DamagedError, StoreError
from lapel.store import HUB_SCHEMA
from lapel.store.key_rotation import STORE_NAME as STORE_NAME
from lapel.store.key_rotation import finish_rotation
from lapel.store.keys import KeyFile, Keys
from lapel.store.sqlite import PAGE_BYTES, SqliteDatabase
from lapel.system.atomic_rename import finish_swap
from lapel.system.files import ensure_folder, sync_folder, sync_name

REPAIRING, RESTORING = ".repairing", ".restoring"
"""The staging folders in which a repair and a restore build the new store."""

_HAS_STORE = "has-store"
_ADVICE = "run `lapel doctor`"
_SHARED_WAIT, _EXCLUSIVE_WAIT = 10.0, 1.0  # seconds


def open_store(home: Path, passphrase: str | None) -> tuple[Keys, SqliteDatabase]:
    """Open the keys and the store, creating both on first use.

    The folder's shared lock is held until the store is closed.
    """
    with ExitStack() as held:
        held.enter_context(shared_lock(home))
        keys = unlock(home, passphrase)
        if not store_exists(home):
            _create(home, keys)
        database = connect(home, keys)
        KeyFile.for_home(home).check_public_key(keys)
        _note_has_store(home)
        database.on_close = weakref.finalize(database, held.pop_all().close)
    return keys, database


def unlock(home: Path, passphrase: str | None) -> Keys:
    """Load the keys, after finishing or undoing an interrupted restore, repair or key rotation.

    The caller must hold the folder's lock.
    """
    finish_swap(home)
    drop_drafts(home)
    refuse_if_lost(home)
    key_file = KeyFile.for_home(home)
    load = key_file.load if store_exists(home) else key_file.load_or_create
    keys = load(passphrase or os.environ.get("LAPEL_PASSPHRASE"))
    finish_rotation(home, keys)
    return keys


def draft_key(home: Path) -> KeyFile:
    """Where a restore writes the key: beside the real one, which may be on other media."""
    path = KeyFile.for_home(home).path.resolve()
    return KeyFile(path.with_name(f".{path.name}{RESTORING}"))


def drop_drafts(home: Path) -> None:
    """Delete the staging files of a repair or restore that stopped before its renames.

    They include the draft of the key file, which may have no passphrase.
    """
    if (home / RESTORING).exists():  # without it, a draft key belongs to another hub's folder
        key = draft_key(home).path
        name = glob.escape(key.name)
        with suppress(OSError):
            for path in [*key.parent.glob(f"{name}*"), *key.parent.glob(f".{name}.*")]:
                path.unlink(missing_ok=True)
    for staging in (REPAIRING, RESTORING):
        shutil.rmtree(home / staging, ignore_errors=True)


def refuse_if_lost(home: Path) -> None:
    """Raise if the folder once had a store and has none: a new, empty one would hide the loss."""
    # In this order, since another process may be making the first store.
    if (home / _HAS_STORE).exists() and not store_exists(home):
        raise DamagedError(
            f"The store {home / STORE_NAME} is gone: put it back, or run `lapel restore BACKUPS`. "
            f"To begin with an empty one, delete {home / _HAS_STORE}"
        )


def store_exists(home: Path) -> bool:
    """Whether the folder has a store. A lone write-ahead log counts: it may be all that is left."""
    log = home / f"{STORE_NAME}-wal"
    return (log.exists() and log.stat().st_size > 0) or (home / STORE_NAME).exists()


def connect(home: Path, keys: Keys) -> SqliteDatabase:
    path = home / STORE_NAME
    # SQLite would take such a file for a new one, and delete its log.
    if not path.exists() or (path.is_file() and path.stat().st_size < PAGE_BYTES):
        raise DamagedError(f"The store {path} is damaged (it is empty or gone): {_ADVICE}")
    return SqliteDatabase(path, keys.database, HUB_SCHEMA, _ADVICE)


@contextmanager
def shared_lock(home: Path) -> Iterator[None]:
    """Hold the folder's shared lock, as each program that opens the store does."""
    refusal = f"The store in {home} is being repaired, restored or given new keys: try again later"
    with _folder_lock(home, fcntl.LOCK_SH, _SHARED_WAIT, refusal):
        yield


@contextmanager
def exclusive_lock(home: Path) -> Iterator[None]:
    """Hold the folder's exclusive lock, in order to replace the store's file.

    A program that had the old file open would go on writing to it.
    """
    refusal = (
        f"Another program has the store in {home} open: "
        "stop the hub, `lapel mcp` and any other `lapel` command, and try again"
    )
    with _folder_lock(home, fcntl.LOCK_EX, _EXCLUSIVE_WAIT, refusal):
        yield


@contextmanager
def _folder_lock(home: Path, mode: int, seconds: float, refusal: str) -> Iterator[None]:
    """A lock on the folder itself, which the kernel drops with its process."""
    try:
        ensure_folder(home, parents=True)
        folder = os.open(home, os.O_RDONLY)
    except OSError as error:
        raise StoreError(f"Cannot use the folder {home}: {error.strerror}") from None
    try:
        deadline = time.monotonic() + seconds
        while not _try_lock(folder, mode):
            if time.monotonic() > deadline:
                raise BusyError(refusal)
            time.sleep(0.05)
        yield
    finally:
        os.close(folder)


def _try_lock(folder: int, mode: int) -> bool:
    try:
        fcntl.flock(folder, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _note_has_store(home: Path) -> None:
    with suppress(OSError):  # a full disk must not keep anyone from reading
        if not (home / _HAS_STORE).exists():
            sync_folder(home)  # the marker must not reach the disk before the store's name
            (home / _HAS_STORE).touch(mode=0o600)


def _create(home: Path, keys: Keys) -> None:
    """Create the store under a temporary name, so that an empty `memory.db` always means damage."""
    draft = home / ".new.db"
    try:
        with FileLock(home / "creating.lock", mode=0o600):
            if store_exists(home):
                return
            for path in (home, KeyFile.for_home(home).path):  # whoever made them may not have
                sync_name(path)
            for left in home.glob(f"{draft.name}*"):
                left.unlink()
            with closing(SqliteDatabase(draft, keys.database, HUB_SCHEMA)) as database:
                database.empty_log()
            draft.replace(home / STORE_NAME)
            sync_folder(home)
    except OSError as error:
        raise StoreError(f"Cannot open the store {home / STORE_NAME}: {error.strerror}") from None

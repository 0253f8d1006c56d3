"""Finishing a key rotation. The re-encrypted store waits in a folder beside the old one.

Writing the key file is the commit point. Whoever opens the hub next sees from the keys in that file
whether to move the waiting files into place, or to throw them away.
"""

import hashlib
import shutil
from pathlib import Path

from filelock import FileLock

from lapel.errors import StoreError
from lapel.store.keys import KeyFile, Keys
from lapel.system.files import sync_folder, sync_name, write_private

STORE_NAME = "memory.db"
_WAITING = ".rekeying"


def waiting_folder(home: Path, old: Keys, new: Keys) -> Path:
    return home / f"{_WAITING}-{_name(old)}-{_name(new)}"


def finish_rotation(home: Path, keys: Keys) -> None:
    """Finish an interrupted rotation if `keys` are its new keys, or undo it if they are its old.

    A rotation between other keys is left alone.
    """
    if not any(home.glob(f"{_WAITING}-*")):
        return
    try:
        with FileLock(home / "rekeying.lock", mode=0o600):
            for folder in home.glob(f"{_WAITING}-*-{_name(keys)}"):
                _move_in(folder, home)
            for folder in home.glob(f"{_WAITING}-{_name(keys)}-*"):
                if not (folder / _WAITING).exists():
                    shutil.rmtree(folder)
    except OSError as error:
        raise StoreError(
            f"The change of keys in {home} is unfinished ({error.filename}: {error.strerror}): "
            "mend that, and any `lapel` command will finish it"
        ) from None


def _move_in(folder: Path, home: Path) -> None:
    # After a kill or a failed sync, a power cut could still bring the old key file back.
    sync_name(KeyFile.for_home(home).path)
    # This marker stops `finish_rotation` from undoing a half-done move if it is given a stray
    # copy of the old keys.
    begun = folder / _WAITING
    begun.touch(mode=0o600)
    sync_folder(folder)
    if (store := folder / STORE_NAME).exists():
        for log in ("wal", "shm"):  # emptied before the copy was made
            (home / f"{STORE_NAME}-{log}").unlink(missing_ok=True)
        sync_folder(home)  # SQLite would apply the old store's log to the new one
        store.replace(home / STORE_NAME)
    for inner in [path for path in folder.rglob("*") if path.is_dir()]:
        for path in [path for path in inner.iterdir() if path.is_file()]:
            # The spool may be a link to another disk, to which a file cannot be renamed.
            _replace(path, home / path.relative_to(folder))
        sync_folder(home / inner.relative_to(folder))
    sync_folder(home)
    shutil.rmtree(folder)
    sync_folder(home)  # or a power cut could bring back copies of capture that is stored by then


def _replace(source: Path, destination: Path) -> None:
    if source.stat().st_dev == destination.parent.stat().st_dev:
        source.replace(destination)
    else:
        write_private(destination, source.read_bytes())


def _name(keys: Keys) -> str:
    return hashlib.blake2b(key=keys.database, digest_size=8, person=b"name").hexdigest()

"""Small files that must survive a power cut, readable by their owner alone."""

import errno
import os
import tempfile
from pathlib import Path

import platformdirs


def default_home() -> Path:
    return Path(os.environ.get("LAPEL_HOME") or platformdirs.user_data_dir("lapel")).expanduser()


def write_private(path: Path, content: bytes) -> None:
    """Replace `path` in one step, with mode 0600, and return once that is on the disk."""
    ensure_folder(path.parent, parents=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    sync_folder(path.parent)


def ensure_folder(path: Path, *, parents: bool = False, mode: int = 0o700) -> None:
    """Make a folder if it is missing, and return once its name is on the disk.

    An empty one is synced again, since its maker may have been killed before doing so.
    """
    if path.is_dir():
        with os.scandir(path) as entries:
            if any(entries):
                return
    elif parents and path != path.parent:
        ensure_folder(path.parent, parents=True, mode=0o777)
    path.mkdir(mode=mode, exist_ok=True)
    sync_name(path)


def sync_name(path: Path) -> None:
    """Sync the folder that a file or folder is in, unless it is read-only or not ours to read."""
    try:
        sync_folder(path.resolve().parent)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EROFS, errno.EINVAL):
            raise


def sync_folder(path: Path) -> None:
    """Fsync a folder, so that the files created, renamed or deleted in it stay so."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)

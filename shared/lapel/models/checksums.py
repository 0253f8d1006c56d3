"""Telling whether the files of a model are still what was downloaded or converted.

Hashing a model takes a small board seconds. So each is hashed once, and again only when its size
or its time has changed, or when the caller is `thorough`.
"""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from lapel.system.files import sync_folder

_LIST_NAME = ".checksums.json"
_PUBLISHED = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class _Entry(BaseModel):
    stamp: str
    sha256: str


_LIST = TypeAdapter(dict[str, _Entry])


def blob_of(download: Path) -> Path:
    """The blob that a download links to. Hugging Face names it by its published checksum."""
    if not download.is_symlink():
        return download
    return Path(os.path.normpath(download.parent / download.readlink()))


def is_sound_download(download: Path, *, thorough: bool = False) -> bool:
    blob = blob_of(download)
    if not blob.is_file():
        return False
    if not _PUBLISHED.fullmatch(blob.name):
        return True  # a disk without links, or a mirror without checksums
    note = blob.parent.with_name("checked") / blob.name
    with suppress(OSError, UnicodeError):
        if not thorough and note.read_text() == _stamp(blob):
            return True
    sound = blob.name == (_sha256(blob) if len(blob.name) == 64 else _git_id(blob))
    with suppress(OSError):  # the cache may be read-only
        note.parent.mkdir(exist_ok=True)
        note.write_text(_stamp(blob) if sound else "")
    return sound


def seal(folder: Path) -> None:
    """Writes the list of a conversion's checksums, and flushes all its files to disk."""
    files = sorted(each for each in folder.rglob("*") if each.is_file() and each.name != _LIST_NAME)
    entries = {
        each.relative_to(folder).as_posix(): _Entry(stamp=_stamp(each), sha256=_sha256(each))
        for each in files
    }
    _write_list(folder, entries)
    for each in files:
        _flush(each)
    sync_folder(folder)


def is_sound_conversion(folder: Path, *, thorough: bool = False) -> bool:
    try:
        entries = _LIST.validate_json((folder / _LIST_NAME).read_bytes())
    except FileNotFoundError:
        return folder.is_dir()  # from a release that kept no list
    except (OSError, ValidationError):
        return False
    for name, entry in entries.items():
        file = folder / name
        if not file.is_file():
            return False
        if thorough or _stamp(file) != entry.stamp:
            sound = _sha256(file) == entry.sha256
            stamp = _stamp(file) if sound else ""
            if stamp != entry.stamp:
                entry.stamp = stamp
                with suppress(OSError):  # the cache may be read-only
                    _write_list(folder, entries)
            if not sound:
                return False
    return True


def is_sealed(folder: Path) -> bool:
    return (folder / _LIST_NAME).exists()


def _write_list(folder: Path, entries: dict[str, _Entry]) -> None:
    """Replaces the list atomically.

    Not with `write_private`, as several users may share a cache.
    """
    draft = folder / f"{_LIST_NAME}.{os.urandom(4).hex()}"
    draft.write_bytes(_LIST.dump_json(entries))
    _flush(draft)
    draft.replace(folder / _LIST_NAME)


def _flush(file: Path) -> None:
    with file.open("rb") as opened:
        os.fsync(opened.fileno())


def _stamp(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _sha256(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _git_id(file: Path) -> str:
    """Git's hash of the file, which is the published checksum of small files."""
    content = file.read_bytes()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()

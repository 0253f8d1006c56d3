"""The files in a ZIP, within limits. Each is read as a stream, and none is written to the disk."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from lapel.errors import InputError
from lapel_edge.media.files import MEDIA_NAMES

MAX_MEMBERS = 100_000
MAX_MEMBER_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 2**30
_MAX_DIRECTORY_BYTES = 32 * 2**20
_TOO_MANY = f"the archive lists too much (at most {MAX_MEMBERS:,} files): unpack it, or split it"
_ENCRYPTED = 0x1

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


class _LimitedReader(io.BufferedReader):
    """Refuses a huge read: `zipfile` reads the whole list of members before they can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MAX_DIRECTORY_BYTES:
            raise InputError(_TOO_MANY)
        return super().read(size)


def is_archive(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    with _LimitedReader(io.FileIO(path)) as file:
        try:
            archive = zipfile.ZipFile(file)
        except (*DAMAGE, ValueError):
            raise InputError("the archive is damaged or cut short; download it again") from None
        with archive:
            yield archive


def members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """In name order, without folders and what an operating system leaves in them.

    `zipfile` unpacks no more than a member's stated size, so a false one gains nothing.
    """
    if len(archive.infolist()) > MAX_MEMBERS:
        raise InputError(_TOO_MANY)
    files = [each for each in archive.infolist() if not _is_junk(each.filename)]
    if sum(each.file_size for each in files if not is_media(each)) > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES >> 20:,} MB"
        raise InputError(f"the archive unpacks to more than the {limit} allowed: split it")
    return sorted(files, key=lambda each: each.filename)


def is_media(member: zipfile.ZipInfo) -> bool:
    """Whether to skip it as media: an export's recordings are large, and repeat its text."""
    return bool(MEDIA_NAMES.fullmatch(PurePosixPath(member.filename).suffix))


def check_member(member: zipfile.ZipInfo) -> None:
    if member.flag_bits & _ENCRYPTED:
        raise InputError("it needs a password; unpack the archive first")
    # `zipfile` cannot limit how much the other methods unpack.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("its compression is not Deflate; unpack the archive first")
    if member.file_size > MAX_MEMBER_BYTES:
        raise InputError(f"over the {MAX_MEMBER_BYTES >> 20} MB allowed for a file in an archive")
    if member.filename.lower().endswith(".zip"):
        raise InputError("an archive within an archive is not opened; unpack the outer one")


def _is_junk(name: str) -> bool:
    parts = name.replace("\\", "/").split("/")
    return not parts[-1] or parts[-1].startswith(".") or "__MACOSX" in parts

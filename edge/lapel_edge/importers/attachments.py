"""The files that were exported with a chat: in its ZIP, or beside it once that is unpacked.

Each is read into memory when it is needed, so nothing readable is written to the disk.
"""

import unicodedata
import zipfile
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from lapel.errors import InputError
from lapel_edge.importers import archives
from lapel_edge.importers.items import ImportedChat, attachment_kind, tidied
from lapel_edge.importers.whatsapp import CHAT_NAME, read_whatsapp
from lapel_edge.media.files import open_file
from lapel_edge.media.text import read_plain_text

MAX_FILE_BYTES = 64 * 2**20
MAX_TOTAL_BYTES = 4 * 2**30
_TOO_LARGE = f"over the {MAX_FILE_BYTES >> 20} MB allowed in a chat; take it in by itself"

Files = dict[str, Callable[[], bytes]]


def with_archived_files(
    chat: ImportedChat, archive: zipfile.ZipFile, text: zipfile.ZipInfo
) -> tuple[ImportedChat, set[str]]:
    """The chat with its files, and the names of those in the archive."""
    folder = text.filename[: text.filename.rfind("/") + 1]
    names = {message.file_name for message in chat.messages}
    listed = {_name(each.filename.removeprefix(folder)): each for each in archive.infolist()}
    found = {name: each for name, each in listed.items() if name in names}
    read = [found[m.file_name] for m in chat.messages if m.file_name in found]
    if sum(each.file_size for each in read if _is_read(each.filename)) > MAX_TOTAL_BYTES:
        limit = f"{MAX_TOTAL_BYTES >> 30} GB"
        raise InputError(f"its voice notes and photos are over the {limit} allowed; unpack it")
    files: Files = {name: partial(_unpacked, archive, each) for name, each in found.items()}
    return replace(chat, files=files), {each.filename for each in found.values()}


def files_beside(text: Path, given: Collection[Path]) -> dict[str, Path]:
    """Of the `given` files, the voice notes and photos of the chat in `text`, if it is one."""
    names: set[str] = set()
    if CHAT_NAME.fullmatch(text.name):
        with suppress(InputError, OSError), open_file(text) as file:  # told when it is taken in
            for item in read_whatsapp(tidied(read_plain_text(file) or "")) or ():
                if isinstance(item, ImportedChat):
                    names = {message.file_name or "" for message in item.messages}
    return {n: text.parent / n for n in names if _is_read(n) and text.parent / n in given}


def read_attachment(path: Path) -> bytes:
    try:
        with open_file(path) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError((error.strerror or "cannot be read").lower()) from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(_TOO_LARGE)
    return data


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MAX_FILE_BYTES:
        raise InputError(_TOO_LARGE)
    archives.check_member(member)
    try:
        with archive.open(member) as file:
            return b"".join(iter(partial(file.read, 2**20), b""))
    except archives.DAMAGE:
        raise InputError("damaged; export the chat again") from None


def _is_read(name: str) -> bool:
    return attachment_kind(name) in ("voice note", "photo")


def _name(written: str) -> str:
    return unicodedata.normalize("NFC", written)

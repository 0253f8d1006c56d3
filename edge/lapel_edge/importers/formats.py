"""Tells a file's format by its content, and reads it into items."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import IO, TextIO

from lapel.errors import InputError
from lapel.exports import MAX_LINE_LENGTH, is_export
from lapel_edge.calendars import ics
from lapel_edge.importers import archives
from lapel_edge.importers.attachments import with_archived_files
from lapel_edge.importers.bee import read_bee
from lapel_edge.importers.dialogues import read_dialogue
from lapel_edge.importers.items import (
    ImportedCalendar,
    ImportedChat,
    ImportedConversation,
    Item,
    OwnExport,
    Problem,
    Skipped,
    tidied,
)
from lapel_edge.importers.limitless import (
    is_lifelog,
    is_lifelog_json,
    is_obsidian_note,
    read_lifelog,
    read_lifelog_json,
    read_obsidian_note,
)
from lapel_edge.importers.meetings import read_meeting
from lapel_edge.importers.omi import is_omi, read_omi
from lapel_edge.importers.subtitles import is_subtitles, read_subtitles
from lapel_edge.importers.whatsapp import CHAT_NAME, read_whatsapp
from lapel_edge.media.docx import is_docx, read_docx
from lapel_edge.media.files import open_file
from lapel_edge.media.text import MAX_BYTES, encoding_of, plain_text, refuse_spoiled_text

MAX_JSON_BYTES = 2**30
_HEAD_BYTES = 2**18
_KEY = re.compile(r'(?<!\\)"(\w{1,30})"\s*:')
_OMI_LIST = re.compile(r'"(conversations|action_items)"\s*:\s*\[')
_WRAPPED = re.compile(r"(?:```|//).*\n\s*[{[]")
_LISTS = ("conversations", "memories", "lifelogs", "lifelog")
_TEXT_NAMES = (".md", ".json", ".jsonl", ".srt", ".vtt", ".txt")
_NO_EXPORT = "the archive holds no export or transcript; for other files, unpack it first"
_DAMAGED = "damaged; download the archive again"

Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True, slots=True)
class Import:
    format: str
    items: Iterator[Item]
    """Raises `InputError` if the rest cannot be read."""


def find_import(path: Path, zone: tzinfo) -> Import | str | None:
    """None if the file is something else, such as a recording or a document.

    A DOCX that is a document gives its text, which took long to read.
    """
    with open_file(path) as file:
        if is_docx(file):
            return _text(text := read_docx(file), zone) or text
        file.seek(0)
        if archives.is_archive(file.read(4)):
            return Import("ZIP archive", _archived(path, zone))
    return recognise(partial(open_file, path), path.stat().st_size, zone)


def recognise(open_bytes: Opener, size: int, zone: tzinfo) -> Import | None:
    with open_bytes() as file:
        head = file.read(_HEAD_BYTES)
        if is_docx(file):
            return _text(read_docx(file), zone)
    if (encoding := encoding_of(head)) is None:
        return None
    opening = head.decode(encoding, "replace").lstrip("\ufeff \t\r\n")
    if ics.is_calendar(opening):
        with open_bytes() as file:
            return Import("calendar", iter([ImportedCalendar(file.read(ics.MAX_BYTES + 1))]))
    if opening.startswith(("{", "[")) and (found := _json(opening, open_bytes, size, zone)):
        return found
    if _WRAPPED.match(opening) and _json(opening, open_bytes, size, zone):
        raise InputError("the export is inside a code fence or under a comment: remove that")
    if (found := _text(plain_text(head) or "", zone)) is None or size <= len(head):
        return found
    if size > MAX_BYTES:
        raise InputError(f"over the {MAX_BYTES >> 20} MB allowed for a transcript: split it")
    with open_bytes() as file:
        data = file.read(MAX_BYTES)
    if (text := plain_text(data)) is None:
        refuse_spoiled_text(data)
    return _text(text or "", zone)


def _text(text: str, zone: tzinfo) -> Import | None:
    text = tidied(text)
    if is_obsidian_note(text):
        return Import("Limitless note", read_obsidian_note(text, zone))
    if items := read_whatsapp(text):
        return Import("WhatsApp chat", items)
    if items := read_meeting(text, zone):
        return Import("transcript", items)
    if is_subtitles(text):
        return Import("subtitles", read_subtitles(text))
    if is_lifelog(text):
        return Import("Limitless lifelog", read_lifelog(text))
    if items := read_bee(text, zone):
        return Import("Bee export", items)
    if items := read_dialogue(text, zone):
        return Import("transcript", items)
    return None


def _json(opening: str, open_bytes: Opener, size: int, zone: tzinfo) -> Import | None:
    open_text, keys = partial(_decoded, open_bytes), set(_KEY.findall(opening))
    if is_export(opening.encode()):
        return Import("Lapel export", iter([OwnExport(_lines(open_text))]))
    if "memories" in keys and _HEAD_BYTES < size <= MAX_JSON_BYTES and not is_omi(keys, opening):
        keys |= _later_lists(open_text)
    if not (is_omi(keys, opening) or is_lifelog_json(keys)):
        return None
    if size > MAX_JSON_BYTES:
        raise InputError(f"over the {MAX_JSON_BYTES >> 20:,} MB allowed for an export")
    alone = opening.startswith("{") and keys.isdisjoint(_LISTS)
    if is_omi(keys, opening):
        return Import("Omi export", _at_least_one(read_omi(open_text, zone, alone=alone)))
    return Import("Limitless export", _at_least_one(read_lifelog_json(open_text, alone=alone)))


def _later_lists(open_text: Callable[[], TextIO]) -> set[str]:
    """The Omi lists that the whole file has: a long list of facts may push them past its head."""
    with open_text() as text:
        blocks = iter(partial(text.read, _HEAD_BYTES), "")
        return {key for block in blocks for key in _OMI_LIST.findall(block)}


def _at_least_one(items: Iterator[Item]) -> Iterator[Item]:
    """Pass the items on, but raise if there are none."""
    if (first := next(items, None)) is None:
        raise InputError("it looks like an export, but lists no conversation, fact or to-do")
    yield first
    yield from items


def _lines(open_text: Callable[[], TextIO]) -> Iterator[str]:
    with open_text() as text:
        while line := text.readline(MAX_LINE_LENGTH + 1):
            yield line


def _decoded(open_bytes: Opener) -> TextIO:
    """Open it as text. ASCII fits many encodings, so the first block that is not ASCII decides."""
    with open_bytes() as file:
        blocks = iter(partial(file.read, _HEAD_BYTES), b"")
        telling = next((each for each in blocks if not each.isascii() or b"\0" in each), b"")
    return io.TextIOWrapper(open_bytes(), encoding_of(telling) or "utf-8-sig", "replace")


def _archived(path: Path, zone: tzinfo) -> Iterator[Item]:
    other, useful = Skipped("other file"), False
    with archives.open_archive(path) as archive:
        attached = set[str]()  # to a chat, so chats are read first
        listed = sorted(archives.members(archive), key=lambda each: not _is_chat_name(each))
        for member in (each for each in listed if each.filename not in attached):
            for item in _member(archive, member, zone, other):
                if isinstance(item, ImportedChat):
                    item, names = with_archived_files(item, archive, member)
                    attached |= names
                useful = useful or item is not other
                yield (
                    Problem(f"{member.filename}: {item.reason}")
                    if isinstance(item, Problem)
                    else item
                )
    if not useful:
        raise InputError(_NO_EXPORT)


def _is_chat_name(member: zipfile.ZipInfo) -> bool:
    return bool(CHAT_NAME.fullmatch(member.filename.rpartition("/")[2]))


def _member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, zone: tzinfo, other: Skipped
) -> Iterator[Item]:
    try:
        found = None
        if not archives.is_media(member):
            archives.check_member(member)
            found = recognise(partial(archive.open, member), member.file_size, zone)
            if not found and member.filename.lower().endswith(_TEXT_NAMES):
                _check_text(archive, member)
        for item in found.items if found else [other]:
            if (
                isinstance(item, ImportedConversation | ImportedCalendar)
                and item.member is not None
            ):
                yield replace(item, member=member.filename)
            else:
                yield OwnExport(_undamaged(item.lines)) if isinstance(item, OwnExport) else item
    except InputError as error:
        yield Problem(str(error))
    except archives.DAMAGE:
        yield Problem(_DAMAGED)


def _check_text(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """Raise for a transcript with stray control bytes, which would be skipped as "other file"."""
    with archive.open(member) as file:
        head = file.read(_HEAD_BYTES)
    if plain_text(head) is None:
        refuse_spoiled_text(head)


def _undamaged(lines: Iterator[str]) -> Iterator[str]:
    """Turn archive damage into `InputError`, for lines that the caller reads only later."""
    try:
        yield from lines
    except archives.DAMAGE:
        raise InputError(_DAMAGED) from None

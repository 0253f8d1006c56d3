"""A file becomes timed events or a document. Nothing here touches a memory."""

import hashlib
import math
import os
import re
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

from lapel.errors import InputError
from lapel.types.inputs import Document
from lapel_bridge import Audio
from lapel_edge.media.capture_time import (
    CaptureTime,
    TimeSource,
    capture_time,
    time_in_exif,
    time_in_tags,
)
from lapel_edge.media.docx import is_docx, read_docx
from lapel_edge.media.pdf import read_pdf
from lapel_edge.media.recordings import Recording
from lapel_edge.media.text import read_plain_text
from lapel_edge.seeing.pictures import Picture, decode, open_image

# Content decides the format. The name only keeps a failed download, such as an error page saved as
# talk.mp3, from being remembered as a document.
MEDIA_NAMES = re.compile(
    r"\.(wav|flac|mp3|m4[abv]|aac|opus|og[gav]|aif[fc]?|caf|amr|wm[av]|mp4|mov|mkv|webm|avi|3gp"
    r"|jpe?g|png|gif|bmp|webp|tiff?|avif|hei[cf]|hif|pdf)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class PictureFile:
    captured: CaptureTime
    path: Path

    def events(self) -> Iterator[Picture]:
        yield self.picture()

    def picture(self, offset: float = 0.0) -> Picture:
        """Raises `InputError` if it is damaged."""
        # Opened anew: looking for a PNG's EXIF decodes it, and Pillow tells of damage only once.
        with open_file(self.path) as file:
            return Picture(self.captured.at, decode(file))

    def payload(self) -> Iterator[bytes]:
        """The bytes to fingerprint it by: a digest, as many pictures have the same beginning."""
        with open_file(self.path) as file:
            yield hashlib.file_digest(file, "sha256").digest()


@dataclass(frozen=True, slots=True)
class RecordingFile:
    captured: CaptureTime
    path: Path
    recording: Recording

    def events(self) -> Iterator[Audio | Picture]:
        """Everything that can be decoded. Then raises `InputError` if some of it could not.

        All sound keeps its time, so that none slips out of a mute.
        """
        return self.recording.events(self.captured.at)

    def picture(self, offset: float) -> Picture | None:
        """The first frame from that many seconds in."""
        events = self.recording.events(self.captured.at, heard=math.inf, seen=offset)
        return next((event for event in events if isinstance(event, Picture)), None)

    def payload(self) -> Iterator[bytes]:
        """The bytes to fingerprint it by. A recording that grows only appends to them."""
        with open_file(self.path) as file:
            if (recording := Recording.open(file)) is not None:
                with closing(recording):
                    yield from recording.payload()


@dataclass(frozen=True, slots=True)
class TextFile:
    captured: CaptureTime
    document: Document = field(repr=False)


FileContents = PictureFile | RecordingFile | TextFile


def text_file(path: Path, text: str, zone: tzinfo, at: datetime | None) -> TextFile:
    captured, title, ref = capture_time(path, zone, at), printable(path.stem), printable(path.name)
    return TextFile(captured, Document(text, title, at=captured.at, ref=ref))


@contextmanager
def read_file(path: Path, zone: tzinfo, at: datetime | None = None) -> Iterator[FileContents]:
    """Open a file, whose events are decoded as they are asked for, inside the `with` block.

    Raises `InputError` for one that Lapel does not read, and `OSError` for one that it cannot.
    """
    with open_file(path) as file:
        if (image := open_image(file)) is not None:
            with closing(image):
                captured = capture_time(path, zone, at, time_in_exif(image))
            yield PictureFile(captured, path)
        elif (recording := Recording.open(file)) is not None:
            with closing(recording):
                captured = capture_time(path, zone, at, time_in_tags(recording.tags, zone))
                if captured.source is TimeSource.MODIFIED:
                    captured = captured.counted_back(_length(path))
                yield RecordingFile(captured, path, recording)
        else:
            yield text_file(path, _text(file, path), zone, at)


def file_error_line(path: Path, error: InputError | OSError) -> str:
    reason = error.strerror.lower() if isinstance(error, OSError) and error.strerror else error
    return printable(f"{path}: {reason}")


def printable(name: str) -> str:
    """Replace what a file name may hold but a terminal must not get: controls and stray bytes."""
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "\ufffd", name)


def open_file(path: Path) -> BufferedReader:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError("not an ordinary file")  # opening a pipe would wait for ever
    if not status.st_size:
        raise InputError("the file is empty")
    # Opened by descriptor, the file has no name from which FFmpeg could guess a format.
    return os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")


def _length(path: Path) -> float:
    with open_file(path) as file:
        if (recording := Recording.open(file)) is None:
            return 0.0
        with closing(recording):
            return recording.measure()


def _text(file: BinaryIO, path: Path) -> str:
    if is_docx(file):
        return read_docx(file)
    file.seek(0)
    if (signature := file.read(4)) == b"PK\x03\x04":
        raise InputError("an archive, which only `lapel ingest` opens")
    if signature == b"\xd0\xcf\x11\xe0":  # Office's container for both
        raise InputError(
            "an old Office file such as .doc, or one with a password: "
            "save it as DOCX or PDF, without a password"
        )
    text = read_pdf(file)
    if text is None and not MEDIA_NAMES.fullmatch(path.suffix):
        text = read_plain_text(file)
    if text is None:
        raise InputError("damaged, or not a kind of audio, video, picture or text that Lapel reads")
    return text

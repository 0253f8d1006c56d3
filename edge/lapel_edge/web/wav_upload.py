"""Reads a WAV file from a request as it comes, without holding it or leaving it readable."""

import io
import secrets
import tempfile
import wave
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from lapel import InputError
from lapel_edge.spool.queue import SpoolFullError, disk_is_full

_IN_MEMORY = 2 * 1024 * 1024
_HEADER_BYTES = 64 * 1024
_AES_BLOCK = 16
_RATES = range(4_000, 384_001)


class ScratchFile:
    """A file with no name, encrypted with a key that only this object has."""

    def __init__(self, folder: Path) -> None:
        self.size = 0
        self._folder = folder
        self._key = algorithms.AES(secrets.token_bytes(32))
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=str(folder))  # noqa: SIM115

    def append(self, content: bytes) -> None:
        if disk_is_full(self._folder, len(content)):
            raise SpoolFullError("the disk is full; free some space")
        try:
            self._file.seek(self.size)
            self._file.write(self._crypt(self.size, content))
        except OSError as error:
            raise SpoolFullError(f"the disk cannot be written: {error.strerror}") from None
        self.size += len(content)

    def read_at(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._crypt(offset, self._file.read(size))

    def close(self) -> None:
        self._file.close()

    def _crypt(self, offset: int, content: bytes) -> bytes:
        counter, skipped = divmod(offset, _AES_BLOCK)
        cipher = Cipher(self._key, modes.CTR(counter.to_bytes(_AES_BLOCK))).encryptor()
        cipher.update(bytes(skipped))
        return cipher.update(content)


@dataclass(frozen=True, slots=True)
class Samples:
    """The mono PCM16 within a file."""

    file: ScratchFile
    start: int
    size: int
    rate: int

    def read_at(self, offset: int, size: int) -> bytes:
        return self.file.read_at(self.start + offset, max(0, min(size, self.size - offset)))


class _FormFile:
    """Copies a form's one file. Starlette's own parser would leave it in /tmp, unencrypted."""

    def __init__(self, boundary: bytes, write: Callable[[bytes], None]) -> None:
        self.is_complete = False
        self._write = write
        self._headers = b""
        self._files = 0
        self._in_file = False
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_value": self._on_header_value,
                "on_headers_finished": self._on_headers_finished,
                "on_part_data": self._on_part_data,
                "on_end": self._on_end,
            },
        )

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._headers = (self._headers + data[start:end])[:_HEADER_BYTES]

    def _on_headers_finished(self) -> None:
        self._in_file, self._headers = b"filename=" in self._headers, b""
        self._files += self._in_file

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._in_file:
            self._write(data[start:end])

    def _on_end(self) -> None:
        self.is_complete = self._files == 1


async def receive_wav(request: Request, into: ScratchFile) -> Samples:
    """The file is in a form, or is the body itself."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    try:
        is_form = kind.lower() == b"multipart/form-data"
        form = _FormFile(options.get(b"boundary", b""), into.append) if is_form else None
        write: Callable[[bytes], object] = form.parser.write if form else into.append
        async for chunk in request.stream():
            await run_in_threadpool(write, chunk)
    except ClientDisconnect:
        raise InputError("The body broke off: send it again") from None
    except FormParserError:
        raise InputError("The form is damaged: send it again") from None
    if form and not form.is_complete:
        raise InputError("Send a whole form, with one WAV file in the field `file`")
    return _samples(into)


def _samples(file: ScratchFile) -> Samples:
    head = io.BytesIO(file.read_at(0, _HEADER_BYTES))
    wrong = HTTPException(415, "Send a WAV file of mono PCM16, at 4,000 to 384,000 Hz")
    try:
        with wave.open(head) as wav:
            form, start = wav.getparams(), head.tell()
    except (wave.Error, EOFError, RuntimeError):  # the last is for a chunk of a wrong size
        raise wrong from None
    if (form.nchannels, form.sampwidth) != (1, 2) or form.framerate not in _RATES:
        raise wrong
    # A writer that streams cannot know the length, and declares none or too much.
    held = (file.size - start) // 2
    return Samples(file, start, 2 * min(form.nframes or held, held), form.framerate)

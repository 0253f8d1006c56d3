"""Audio and video files, read as a stream of the events that a device would send."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO, Literal

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition, Stream

from lapel.errors import InputError
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.seeing.pictures import MAX_PIXELS, Picture, check_size, upright_pixels

MAX_DRIFT = 0.5
"""Seconds by which timestamps may differ from the count of samples before they override it."""
_BLOCK_SECONDS = 1.0  # converting each packet by itself would cost more than hearing the silence
_LEAST_SAMPLES = SAMPLE_RATE // 100

Block = tuple[float, bytes]
"""Seconds from the recording's start, and the samples from there."""


_OGG_HEADER = 27
_OGG_LONGEST_PAGE = 65_307
_OPEN_ENDED = 0x7FFF0000
"""A recorder that writes to a pipe cannot go back for the length, and gives about 2 or 4 GB."""


FRAME_PERIOD = 2.0
"""Seconds between the frames taken from a video."""

# Playlists and concat scripts name other files and URLs. No such demuxer is listed, and no protocol
# is allowed, so FFmpeg reads the open file and nothing else.
_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,caf,flac,mp3,aac,ogg,amr,asf,mov,matroska,avi,mpegts",
    "protocol_whitelist": "none",
    "max_pixels": str(MAX_PIXELS),
}
_STILL_IMAGE_BRANDS = ("heic", "heix", "mif1", "msf1")
_HARMLESS_FAILURES = 2  # tags after the last MP3 frame look like a bad packet
_RUN_UP = 1.0  # seconds that a decoder is given to settle
_MOST_HELD_BYTES = 32 * 2**20
_READ_FAILURES = (av.FFmpegError, IndexError)  # PyAV trips over a stream that begins midway


class Converter:
    """Any rate, channel count and sample format as 16 kHz mono, even if they change midway."""

    def __init__(self, since: float = 0.0) -> None:
        """The sound before `since` is left out."""
        self._since = since
        self._form: tuple[str, str, int] | None = None
        self._waiting = av.AudioFifo()
        self._resampler = av.AudioResampler()
        self._given = 0.0
        self.position = 0.0
        """The end of the frames so far."""

    def add(self, frame: av.AudioFrame, offset: float | None) -> Iterator[Block]:
        form = (frame.format.name, frame.layout.name, frame.sample_rate)
        # A recording that is resumed has no samples to count from.
        tolerance = 0.0 if self._since and self._form is None else MAX_DRIFT
        if offset is not None and abs(offset - self.position) > tolerance:
            yield from self.finish()
            self._given = self.position = offset
        elif form != self._form:
            yield from self.finish()
        self._form = form
        self.position += frame.samples / frame.sample_rate
        frame.pts = None
        self._waiting.write(frame)
        if self._waiting.samples >= _BLOCK_SECONDS * frame.sample_rate:
            yield from self._converted([self._waiting.read()])

    def finish(self) -> Iterator[Block]:
        if self._form is not None:
            rest = self._waiting.read()
            yield from self._converted([None] if rest is None else [rest, None])
        # Channels are mixed afterwards, since FFmpeg will not mix a layout that it cannot name.
        self._waiting, self._resampler = av.AudioFifo(), av.AudioResampler("flt", rate=SAMPLE_RATE)

    def _converted(self, frames: list[av.AudioFrame | None]) -> Iterator[Block]:
        try:
            blocks = [_mono(block) for each in frames for block in self._resampler.resample(each)]
        except (av.FFmpegError, ValueError) as error:
            raise InputError("the sound is in a form that cannot be converted") from error
        pcm, start = b"".join(blocks), self._given
        self._given += len(pcm) / 2 / SAMPLE_RATE
        skipped = round(min(max(0.0, self._since - start) * SAMPLE_RATE, len(pcm) / 2))
        if len(pcm) // 2 - skipped >= (_LEAST_SAMPLES if self._since else 1):
            self._since = 0.0
            yield start + skipped / SAMPLE_RATE, pcm[2 * skipped :]


class Recording:
    def __init__(self, container: InputContainer, cut_short: bool) -> None:
        self._container = container
        self._cut_short = cut_short
        sounds = [s for s in container.streams.audio if s.codec_context and s.sample_rate]
        # Cover art is a video stream of one frame.
        videos = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & Disposition.attached_pic
        ]
        self._streams: list[Stream] = [*sounds[:1], *videos[:1]]
        self._video = videos[0] if videos else None
        self._origin = (container.start_time or 0) / av.time_base
        self._reached = 0.0
        self._failures = 0
        self.length = container.duration / av.time_base if container.duration else None
        """In seconds, if the file states it."""

    @classmethod
    def open(cls, file: BinaryIO) -> "Recording | None":
        """None if the file is not audio or video."""
        cut_short = is_cut_short(file)
        file.seek(0)
        try:
            container = av.open(file, "r", options=_OPTIONS, metadata_errors="replace")
        except (av.FFmpegError, OSError):
            return None
        recording = cls(container, cut_short)
        if not recording._streams or container.metadata.get("major_brand") in _STILL_IMAGE_BRANDS:
            container.close()
            return None
        return recording

    @property
    def tags(self) -> dict[str, str]:
        return {**self._streams[0].metadata, **self._container.metadata}

    def close(self) -> None:
        self._container.close()

    def payload(self) -> Iterator[bytes]:
        """The encoded audio and frames, without the headers. Nothing can be read afterwards."""
        with suppress(*_READ_FAILURES):
            yield from map(bytes, self._container.demux(self._streams))

    def measure(self) -> float:
        """Measure its length in seconds, as a stated one may be a guess.

        Nothing can be read afterwards.
        """
        end = self._origin
        with suppress(*_READ_FAILURES):
            for packet in self._container.demux(self._streams):
                if packet.pts is not None and packet.time_base:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        return round(end - self._origin, 3)

    def events(
        self, began: datetime, heard: float = 0.0, seen: float = 0.0
    ) -> Iterator[Audio | Picture]:
        """Everything that can be decoded. Then raises `InputError` if some of it could not.

        The sound begins `heard` seconds in, and the frames `seen` seconds in.
        """
        if self._video is not None:
            check_size(self._video.width, self._video.height)
        sound, next_frame = Converter(heard), seen
        for frame in self._decoded({"audio": heard, "video": seen}):
            offset = None if frame.time is None else frame.time - self._origin
            if isinstance(frame, av.AudioFrame):
                for start, pcm in sound.add(frame, offset):
                    yield Audio(after(began, start), pcm)
                self._reached = max(self._reached, sound.position)
            elif offset is not None:
                self._reached = max(
                    self._reached, offset + float(frame.duration * (frame.time_base or 0)), 1e-3
                )
                if offset >= next_frame:
                    next_frame = offset + FRAME_PERIOD
                    pixels = upright_pixels(frame.to_image(), -round(frame.rotation / 90))  # type: ignore[no-untyped-call]
                    yield Picture(after(began, offset), pixels)
        yield from (Audio(after(began, start), pcm) for start, pcm in sound.finish())
        if not self._reached:
            raise InputError("the recording is empty or damaged")
        if self._cut_short or self._failures > _HARMLESS_FAILURES or self._ends_early():
            raise InputError("the recording is damaged or cut short; what was whole is taken in")

    def _decoded(self, since: dict[str, float]) -> Iterator[av.AudioFrame | av.VideoFrame]:
        for packet in self._packets(since):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                self._failures += 1
                continue
            yield from (f for f in frames if isinstance(f, av.AudioFrame | av.VideoFrame))

    def _packets(self, since: dict[str, float]) -> Iterator["av.Packet[Any]"]:
        """Yield each stream's packets from its last key frame before `since`.

        It reads from the start, because seeking can be inexact.
        """
        starts = {kind: at - _RUN_UP + self._origin for kind, at in since.items() if at > _RUN_UP}
        held: dict[str, list[av.Packet[Any]]] = {kind: [] for kind in starts}
        sizes = dict.fromkeys(starts, 0)
        try:
            for packet in self._container.demux(self._streams):
                if not starts or (kind := packet.stream.type) not in starts:
                    yield packet
                    continue
                if packet.pts is None or packet.pts * (packet.time_base or 0) >= starts[kind]:
                    del starts[kind]
                elif packet.is_keyframe:
                    held[kind], sizes[kind] = [], 0
                held[kind].append(packet)
                sizes[kind] += packet.size
                if kind not in starts or sizes[kind] > _MOST_HELD_BYTES:
                    yield from held[kind]
                    held[kind], sizes[kind] = [], 0
        except _READ_FAILURES:
            self._cut_short = True

    def _ends_early(self) -> bool:
        name = self._container.format.name
        # Without an index, the length of these is guessed from the bit rate. An MP3's index also
        # gives the encoder's delay, which shows as a late start.
        if name in ("aac", "amr") or (name == "mp3" and not self._origin):
            return False
        lengths = [
            float(s.duration * s.time_base) for s in self._streams if s.duration and s.time_base
        ]
        declared = max(
            lengths, default=(self._container.duration or 0) / av.time_base - self._origin
        )
        return declared - self._reached > MAX_DRIFT


def is_cut_short(file: BinaryIO) -> bool:
    """Whether a WAV, AIFF or Ogg file has lost its end, of which FFmpeg gives no sign."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(8)
    if head.startswith((b"RIFF", b"FORM")):
        order: Literal["little", "big"] = "little" if head.startswith(b"RIFF") else "big"
        # The length should leave out these eight bytes, but some writers count them.
        return size < int.from_bytes(head[4:], order) < _OPEN_ENDED
    if head.startswith(b"OggS"):
        file.seek(max(0, size - _OGG_LONGEST_PAGE))
        page = file.read().rpartition(b"OggS\0")[2]
        header = _OGG_HEADER - len(b"OggS\0")
        if len(page) < header:
            return True
        segments = page[header - 1]
        return len(page) < header + segments + sum(page[header : header + segments])
    return False


def after(began: datetime, seconds: float) -> datetime:
    # Adding a timedelta would go wrong across a change of the clocks.
    try:
        return datetime.fromtimestamp(began.timestamp() + seconds, began.tzinfo)
    except (OverflowError, ValueError, OSError):
        raise InputError("the recording's timestamps are damaged") from None


def _mono(block: av.AudioFrame) -> bytes:
    channels = np.nan_to_num(block.to_ndarray().reshape(-1, block.layout.nb_channels)).clip(-1, 1)
    mono = np.einsum("ij->i", channels) / block.layout.nb_channels
    return bytes((mono * 32767).round().astype("<i2").tobytes())

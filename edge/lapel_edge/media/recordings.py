"""Audio and video files, read as a stream of the events that a device would send."""

import heapq
import io
import math
import os
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import Any, BinaryIO, Literal

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from lapel.errors import InputError
from lapel.types.inputs import after
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.media.channels import SILENT, Block, Delays, Samples, side_by_side, to_mono
from lapel_edge.seeing.pictures import MAX_PIXELS, Picture, check_size, upright_pixels

MAX_DRIFT = 0.5
"""Seconds by which timestamps may differ from the count of samples before they override it."""
_BLOCK_SECONDS = 1.0  # converting each packet by itself would cost more than hearing the silence
_LEAST_SAMPLES = SAMPLE_RATE // 100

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
_AMR_FRAME = 0.02  # seconds
_AMR_SILENCE = {"amrnb": (8, 9, 10, 11, 15), "amrwb": (9, 14, 15)}
"""The types of frame that stand for silence or comfort noise, which FFmpeg cannot decode."""
_READ_FAILURES = (av.FFmpegError, IndexError)  # PyAV trips over a stream that begins midway


class Converter:
    """Any rate and sample format as floats at 16 kHz, even if they change midway."""

    def __init__(self, *, resumed: bool) -> None:
        self._resumed = resumed
        self._form: tuple[str, str, int] | None = None
        self._waiting = av.AudioFifo()
        self._resampler = av.AudioResampler()
        self._given = 0
        self.position = 0.0
        """The end of the frames so far."""

    def add(self, frame: av.AudioFrame, offset: float | None) -> Iterator[Block]:
        form = (frame.format.name, frame.layout.name, frame.sample_rate)
        # A recording that is resumed has no samples to count from.
        tolerance = 0.0 if self._resumed and self._form is None else MAX_DRIFT
        if offset is not None and abs(offset - self.position) > tolerance:
            yield from self.finish()
            self.position, self._given = offset, round(offset * SAMPLE_RATE)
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
        self._waiting, self._resampler = av.AudioFifo(), av.AudioResampler("flt", rate=SAMPLE_RATE)

    def _converted(self, frames: list[av.AudioFrame | None]) -> Iterator[Block]:
        try:
            parts = [_channels(part) for each in frames for part in self._resampler.resample(each)]
        except (av.FFmpegError, ValueError) as error:
            raise InputError("the sound is in a form that cannot be converted") from error
        if parts:
            block = Block(self._given, np.hstack(parts))
            self._given = block.end
            yield block


class _FileView(io.RawIOBase):
    """An open file with a position of its own, so that several demuxers can share the file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        self._file.seek(self._position)
        data = self._file.read(size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position


class Recording:
    def __init__(self, file: BinaryIO, container: InputContainer, cut_short: bool) -> None:
        self._file = file
        self._container = container
        self._cut_short = cut_short
        self._sounds = [s for s in container.streams.audio if s.codec_context and s.sample_rate]
        # Cover art is a video stream of one frame.
        videos = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & Disposition.attached_pic
        ]
        self._streams: list[Stream] = [*self._sounds, *videos[:1]]
        self._video = videos[0] if videos else None
        self._origin = (container.start_time or 0) / av.time_base
        self._reached = 0.0
        self._failures = Counter[int]()
        """The packets that could not be decoded, by the index of their stream."""
        self.length = container.duration / av.time_base if container.duration else None
        """In seconds, if the file states it."""

    @classmethod
    def open(cls, file: BinaryIO) -> "Recording | None":
        """None if the file is not audio or video."""
        cut_short = is_cut_short(file)
        try:
            container = _open(file)
        except (av.FFmpegError, OSError):
            return None
        recording = cls(file, container, cut_short)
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
        """The encoded audio and frames, without the headers. Nothing can be read afterwards.

        Stored fingerprints cover only the first track of sound. The others count if it is silent,
        since it then cannot tell two recordings apart.
        """
        others = self._sounds[1:]
        if others and self._is_silent(self._sounds[0]):
            others = []
        with suppress(*_READ_FAILURES):
            yield from map(
                bytes, self._container.demux([s for s in self._streams if s not in others])
            )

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
        self, began: datetime, heard: float = 0.0, seen: float = 0.0, delays: Delays | None = None
    ) -> Iterator[Audio | Picture]:
        """Everything that can be decoded. Then raises `InputError` if some of it could not.

        The sound begins `heard` seconds in, and the frames `seen` seconds in. Channels that talk at
        once are mixed. With `delays` they are given in turn, and it notes how late that makes them.
        """
        if self._video is not None:
            check_size(self._video.width, self._video.height)
        streams: list[Iterator[Audio | Picture]]
        streams = [self._sound(began, heard, delays), self._pictures(began, seen)]
        yield from heapq.merge(*streams, key=lambda event: event.at.timestamp())
        if not self._reached:
            raise InputError("the recording is empty or damaged")
        failures = max(self._failures.values(), default=0)
        if self._cut_short or failures > _HARMLESS_FAILURES or self._ends_early():
            raise InputError("the recording is damaged or cut short; what was whole is taken in")

    def _sound(self, began: datetime, since: float, delays: Delays | None) -> Iterator[Audio]:
        if since == math.inf:
            return
        # `to_mono` may have delayed the speech of several channels, by what came before.
        is_mono = [stream.channels for stream in self._sounds] == [1]
        tracks = [self._track(stream, since if is_mono else 0.0) for stream in self._sounds]
        first = round(since * SAMPLE_RATE)
        for whole in to_mono(side_by_side(tracks), delays):
            block = whole.since(first) if first else whole
            if block.samples.size >= (_LEAST_SAMPLES if first else 1):
                first, pcm = 0, (block.samples.clip(-1, 1) * 32767).round().astype("<i2")
                yield Audio(after(began, block.start / SAMPLE_RATE), pcm.tobytes())

    def _track(self, stream: Stream, since: float) -> Generator[Block, None, None]:
        sound = Converter(resumed=since > 0)
        for frame in self._decoded(stream, since):
            yield from sound.add(frame, None if frame.time is None else frame.time - self._origin)
            self._reached = max(self._reached, sound.position)
        yield from sound.finish()

    def _is_silent(self, stream: Stream) -> bool:
        with closing(self._track(stream, 0.0)) as blocks, suppress(InputError):
            return all(np.abs(block.samples).max() <= SILENT for block in blocks)
        return False

    def _pictures(self, began: datetime, since: float) -> Iterator[Picture]:
        next_frame = since
        for frame in self._decoded(self._video, since) if self._video else ():
            if frame.time is None:
                continue
            offset = frame.time - self._origin
            self._reached = max(
                self._reached, offset + float(frame.duration * (frame.time_base or 0)), 1e-3
            )
            if offset >= next_frame:
                next_frame = offset + FRAME_PERIOD
                pixels = upright_pixels(frame.to_image(), -round(frame.rotation / 90))
                yield Picture(after(began, offset), pixels)

    def _decoded(self, stream: Stream, since: float) -> Iterator[Any]:
        """A stream's frames.

        Each stream has its own demuxer, so none waits in memory for another that lies far ahead.
        """
        try:
            container = _open(self._file)
        except av.FFmpegError:
            raise InputError("the file changed while it was read") from None
        with container:
            for other in container.streams:
                if other.index != stream.index:
                    other.discard = Discard.all
            for packet in self._packets(container, stream.index, since):
                try:
                    yield from _amr_silence(packet) or packet.decode()
                except av.FFmpegError:
                    self._failures[stream.index] += 1

    def _packets(
        self, container: InputContainer, index: int, since: float
    ) -> Iterator["av.Packet[Any]"]:
        """Yield a stream's packets from its last key frame before `since`.

        It reads from the start, because seeking can be inexact.
        """
        start, skipping = since - _RUN_UP + self._origin, since > _RUN_UP
        held: list[av.Packet[Any]] = []
        size = 0
        try:
            for packet in container.demux(container.streams[index]):
                if not skipping:
                    yield packet
                    continue
                if packet.pts is None or packet.pts * (packet.time_base or 0) >= start:
                    skipping = False
                elif packet.is_keyframe:
                    held, size = [], 0
                held.append(packet)
                size += packet.size
                if not skipping or size > _MOST_HELD_BYTES:
                    yield from held
                    held, size = [], 0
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


def _open(file: BinaryIO) -> InputContainer:
    return av.open(_FileView(file), "r", options=_OPTIONS, metadata_errors="replace")


def _amr_silence(packet: "av.Packet[Any]") -> list[av.AudioFrame]:
    """A frame of silence, if the packet is AMR's way to say that nobody speaks."""
    codec = packet.stream.codec_context
    types = _AMR_SILENCE.get(codec.name)
    if not (types and packet.size and bytes(packet)[0] >> 3 & 0xF in types):
        return []
    zeros = np.zeros((codec.channels, round(_AMR_FRAME * codec.sample_rate)), np.float32)
    frame = av.AudioFrame.from_ndarray(zeros, "fltp", codec.layout.name)
    frame.sample_rate, frame.pts, frame.time_base = codec.sample_rate, packet.pts, packet.time_base
    return [frame]


def _channels(frame: av.AudioFrame) -> Samples:
    samples = np.nan_to_num(frame.to_ndarray().reshape(-1, frame.layout.nb_channels))
    return samples.clip(-1, 1).T.astype(np.float32)

"""Audio and video files, read as a stream of the events that a device would send."""

from collections.abc import Iterator
from datetime import datetime
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition, Stream

from lapel.errors import InputError
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.media.truncation import is_cut_short
from lapel_edge.seeing.pictures import MAX_PIXELS, Picture, check_size, upright_pixels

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
_MAX_DRIFT = 0.5


class Recording:
    def __init__(self, container: InputContainer, cut_short: bool) -> None:
        self._container = container
        self._cut_short = cut_short
        sounds = [s for s in container.streams.audio if s.codec_context and s.sample_rate]
        # Cover art is a video stream of one frame.
        films = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & Disposition.attached_pic
        ]
        self._streams: list[Stream] = [*sounds[:1], *films[:1]]
        self._film = films[0] if films else None
        self._origin = (container.start_time or 0) / av.time_base
        self._reached = 0.0
        self._failures = 0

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

    def events(self, began: datetime) -> Iterator[Audio | Picture]:
        """Everything that can be decoded. Then raises `InputError` if some of it could not."""
        if self._film is not None:
            check_size(self._film.width, self._film.height)
        sound, next_frame = _Sound(), 0.0
        for frame in self._decoded():
            offset = None if frame.time is None else frame.time - self._origin
            if isinstance(frame, av.AudioFrame):
                start, pcm = sound.convert(frame, offset)
                self._reached = max(self._reached, start + frame.samples / frame.sample_rate)
                yield Audio(_after(began, start), pcm)
            elif offset is not None:
                self._reached = max(
                    self._reached, offset + float(frame.duration * (frame.time_base or 0)), 1e-3
                )
                if offset >= next_frame:
                    next_frame = offset + FRAME_PERIOD
                    pixels = upright_pixels(frame.to_image(), -round(frame.rotation / 90))  # type: ignore[no-untyped-call]
                    yield Picture(_after(began, offset), pixels)
        if not self._reached:
            raise InputError("the recording is empty or damaged")
        if self._cut_short or self._failures > _HARMLESS_FAILURES or self._ends_early():
            raise InputError("the recording is damaged or cut short; what was whole is taken in")

    def _decoded(self) -> Iterator[av.AudioFrame | av.VideoFrame]:
        try:
            for packet in self._container.demux(self._streams):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    self._failures += 1
                    continue
                yield from (f for f in frames if isinstance(f, av.AudioFrame | av.VideoFrame))
        except (av.FFmpegError, IndexError):  # PyAV trips over a stream that begins midway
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
        return declared - self._reached > _MAX_DRIFT


class _Sound:
    """Any rate, channel count and sample format as 16 kHz mono, even if they change midway."""

    def __init__(self) -> None:
        self._form: tuple[str, str, int] | None = None
        self._resampler = av.AudioResampler()
        self._position = 0.0

    def convert(self, frame: av.AudioFrame, offset: float | None) -> tuple[float, bytes]:
        form = (frame.format.name, frame.layout.name, frame.sample_rate)
        if form != self._form:
            # Channels are mixed below, since FFmpeg will not mix a layout that it cannot name.
            self._form, self._resampler = form, av.AudioResampler("flt", rate=SAMPLE_RATE)
        if offset is not None and abs(offset - self._position) > _MAX_DRIFT:
            self._position = offset
        try:
            blocks = [block.to_ndarray().ravel() for block in self._resampler.resample(frame)]
        except (av.FFmpegError, ValueError) as error:
            raise InputError("the sound is in a form that cannot be converted") from error
        channels = np.concatenate([*blocks, np.empty(0)]).reshape(-1, frame.layout.nb_channels)
        mono = np.nan_to_num(channels).clip(-1, 1).mean(axis=1)
        start = self._position
        self._position += len(mono) / SAMPLE_RATE
        return start, (mono * 32767).round().astype("<i2").tobytes()


def _after(began: datetime, seconds: float) -> datetime:
    # Adding a timedelta would go wrong across a change of the clocks.
    try:
        return datetime.fromtimestamp(began.timestamp() + seconds, began.tzinfo)
    except (OverflowError, ValueError, OSError):
        raise InputError("the recording's timestamps are damaged") from None

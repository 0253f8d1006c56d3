"""Taking one picture now and then from live video, and decoding no other."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import av
from av.container import InputContainer

from lapel import InputError
from lapel_bridge import Frame
from lapel_edge.devices.interface import DeviceError
from lapel_edge.devices.jpegs import check_jpeg, to_jpeg
from lapel_edge.devices.reading import Events
from lapel_edge.seeing.pictures import MAX_PIXELS

_LONGEST_WAIT = 60.0
"""Seconds that a stream may run on without the picture that is due."""
_QUICK_START = {"probesize": "32", "fpsprobesize": "0", "max_pixels": str(MAX_PIXELS)}


class Schedule:
    """Keeps to a grid, so that a picture which comes late does not delay the next."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._due = time.monotonic()

    @property
    def overdue(self) -> float:
        """Seconds since the next picture became due; negative until then."""
        return time.monotonic() - self._due

    def advance(self) -> None:
        self._due = max(self._due + self._period, time.monotonic() + self._period / 2)


def open_video(
    address: str, form: str, options: dict[str, str], timeout: float | None = None
) -> InputContainer:
    options = {**_QUICK_START, **options}
    return av.open(address, "r", form, options, timeout=timeout, metadata_errors="replace")


def sampled(container: InputContainer, period: float, now: Callable[[], datetime]) -> Events:
    """Only a key frame can be decoded by itself, so a sample waits for the next of those."""
    if not container.streams.video:
        raise DeviceError("The camera sends no video at that address: check it")
    schedule = Schedule(period)
    for packet in container.demux(container.streams.video[0]):
        at = now() if packet.size and packet.is_keyframe and schedule.overdue >= 0 else None
        if at and (jpeg := jpeg_of(packet)):
            schedule.advance()
            yield Frame(at, jpeg)
        elif schedule.overdue > _LONGEST_WAIT:
            raise DeviceError("The camera sends no whole picture: shorten its key frame interval")
        else:
            yield None


def jpeg_of(packet: "av.Packet[Any]") -> bytes | None:
    """A key frame as JPEG, untouched if it is one already. None if it is damaged."""
    decoder = packet.stream.codec_context
    if decoder is None:
        raise DeviceError("The camera's video is in an unknown format: set it to H.264 or MJPEG")
    try:
        if decoder.name == "mjpeg":
            check_jpeg(jpeg := bytes(packet))
            return jpeg
        decoder.flush_buffers()
        # Draining gets the picture out of a decoder that would wait for later frames.
        frames = [*decoder.decode(packet), *decoder.decode(None)]
    except (InputError, av.FFmpegError):
        return None
    return to_jpeg(frames[0].to_image()) if frames else None

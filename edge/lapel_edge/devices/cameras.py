"""Cameras and the screen. Each is sampled, and is not even open while the hub is muted."""

import os
import re
import time
import zlib
from abc import abstractmethod
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from lapel import InputError
from lapel_bridge import Frame
from lapel_edge.devices.interface import (
    Device,
    DeviceError,
    Feed,
    Found,
    allow_options,
    number_option,
)
from lapel_edge.devices.jpegs import check_jpeg, to_jpeg
from lapel_edge.devices.reading import PATIENCE, Events, ffmpeg_errors, relay
from lapel_edge.seeing.pictures import MAX_PIXELS

_LONGEST_WAIT = 60.0
"""Seconds that a stream may run on without the picture that is due."""
_QUICK_START = {"probesize": "32", "fpsprobesize": "0", "max_pixels": str(MAX_PIXELS)}
_MUTE_POLL_SECONDS = 0.25
_USB_CAMERAS = Path("/dev/v4l/by-id")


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
    """One picture each `period` from live video. No other is decoded.

    Only a key frame can be decoded by itself, so a sample waits for the next of those.
    """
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


class _Sampled(Device):
    what: ClassVar[str]
    advice: ClassVar[str]
    default_period: ClassVar[float] = 2.0
    own_options: ClassVar[tuple[str, ...]] = ()

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        super().__init__(address, options)
        allow_options(options, "every", *self.own_options)
        self._period = number_option(options, "every", self.default_period, 0.1, 3600)

    def run(self, feed: Feed) -> None:
        while not feed.stopping:
            if feed.muted:
                feed.wait(_MUTE_POLL_SECONDS)
            else:
                with ffmpeg_errors(self.what, self.advice):
                    relay(self.what, self._frames(feed), feed, pause=lambda: feed.muted)

    @abstractmethod
    def _frames(self, feed: Feed) -> Events: ...


class Camera(_Sampled):
    """A V4L2 camera on the hub itself."""

    what = "The camera"
    advice = "check that it is plugged in and free, and that this user is in the video group"
    notice = "It photographs whoever is in view. `lapel mute` switches it off."
    own_options = ("size",)

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        super().__init__(address or "/dev/video0", options)
        if not self.address.startswith("/"):
            raise InputError("A camera's address is a path such as /dev/video0")
        self._size = options.get("size", "1280x720")
        if not re.fullmatch(r"[1-9]\d{1,3}x[1-9]\d{1,3}", self._size):
            raise InputError("The option size is a width and a height, such as 1280x720")

    @classmethod
    def scan(cls, seconds: float) -> list[Found]:
        # These names outlast a reboot, and leave out a Raspberry Pi's codec devices.
        return [
            Found(str(path), re.sub(r"^usb-|-video-index0$", "", path.name).replace("_", " "))
            for path in sorted(_USB_CAMERAS.glob("*-video-index0"))
        ]

    def _frames(self, feed: Feed) -> Events:
        with self._open() as container:
            yield from sampled(container, self._period, feed.now)

    def _open(self) -> InputContainer:
        # The driver takes the nearest size and rate that the camera has.
        wanted = {"video_size": self._size, "framerate": "5"}
        try:
            return open_video(self.address, "v4l2", {**wanted, "input_format": "mjpeg"})
        except av.FFmpegError:  # it has no JPEG of its own
            return open_video(self.address, "v4l2", wanted)


class Stream(_Sampled):
    """A network camera: MJPEG over HTTP, or RTSP."""

    what = "The camera's stream"
    advice = "check its address, its password and the network"
    notice = "The address is kept encrypted. Over http and rtsp, the pictures travel unencrypted."

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        super().__init__(address, options)
        try:
            parts = urlsplit(address)
            # A bare / ? or # in a password would make the password's start pass for the port.
            cut_login = "@" not in parts.netloc and re.match(r"\w+://[^/?#]*:[^=]*@", address)
            usable = parts.hostname and parts.port != 0 and not cut_login
        except ValueError:
            usable = False
        if not (usable and re.fullmatch(r"(https?|rtsps?)://[!-~]+", address)):
            raise InputError(
                "A stream's address is http://HOST/PATH or rtsp://USER:PASSWORD@HOST/PATH; "
                "in a password, write / as %2F, # as %23 and ? as %3F"
            )

    def _frames(self, feed: Feed) -> Events:
        if self.address.startswith("rtsp"):
            # Over UDP, a lost packet would smear the picture.
            form, options = "rtsp", {"rtsp_transport": "tcp", "allowed_media_types": "video"}
        else:
            # A proxy from the environment would be shown the password and the pictures.
            form, options = "mpjpeg", {"http_proxy": ""}
        options["protocol_whitelist"] = "http,https,tcp,tls"
        with open_video(self.address, form, options, PATIENCE) as container:
            yield from sampled(container, self._period, feed.now)


class Screen(_Sampled):
    """An X11 display."""

    what = "The screen"
    advice = "run the hub inside the desktop's X11 session, or give it DISPLAY and XAUTHORITY"
    notice = (
        "All that is on the screen is read, messages and passwords too: `lapel mute` pauses it. "
        "It needs X11, and does not work under Wayland."
    )
    default_period = 1.5

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        super().__init__(address, options)
        if address and not re.fullmatch(r"[\w.-]*:\d+(\.\d+)?", address):
            raise InputError("A screen's address is an X11 display such as :0")

    @classmethod
    def scan(cls, seconds: float) -> list[Found]:
        display = os.environ.get("DISPLAY")
        return [Found(display, "This session's screen")] if display and not _on_wayland() else []

    def _frames(self, feed: Feed) -> Events:
        display, schedule, shown = self._display(), Schedule(self._period), None
        while True:
            time.sleep(min(max(-schedule.overdue, 0), _MUTE_POLL_SECONDS))
            yield None
            if schedule.overdue < 0:
                continue
            schedule.advance()
            # Opened anew each time, it follows a change of resolution and holds no buffer between.
            with open_video(display, "x11grab", {"draw_mouse": "0"}) as container:
                at, packet = feed.now(), next(container.demux())
                checksum = zlib.crc32(packet)
                if checksum != shown and (jpeg := jpeg_of(packet)):
                    shown = checksum
                    yield Frame(at, jpeg)

    def _display(self) -> str:
        own = os.environ.get("DISPLAY", "")
        if _on_wayland() and self.address in ("", own):
            # XWayland would answer, with a black picture.
            raise DeviceError("Wayland lets no program read the screen unasked: log in with X11")
        if not (self.address or own):
            raise DeviceError(f"DISPLAY is not set: {self.advice}")
        return self.address or own


def _on_wayland() -> bool:
    return bool(os.environ.get("WAYLAND_DISPLAY"))

"""The hub's own microphone, through ALSA."""

import math
import os
import re
import sysconfig
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from lapel import InputError
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.devices.interface import Device, Feed, Found, allow_options, number_option
from lapel_edge.devices.reading import Events, ffmpeg_errors, relay

_WHAT = "The microphone"
_ADVICE = "check that it is plugged in and free, and that this user is in the audio group"
_BLOCK_SECONDS = 0.1
_CARDS = Path("/proc/asound")
_CAPTURE_LINE = re.compile(r"^(\d+)-(\d+): ([^:]*):.*: capture \d+", re.MULTILINE)
_CONFIGURATION = Path("/usr/share/alsa")

_SLACK = 0.2
"""Seconds by which the sample count may stray uncorrected: too few to split an utterance."""
_MOST_DRIFT = 0.001  # ten times a poor crystal's
_WINDOW = 1.0
_MOST_LATE = 10.0
"""Seconds: more than a driver's buffer holds."""
_LOSS = 0.5


class Microphone(Device):
    notice = "It hears everyone in the room, so tell them. `lapel mute` keeps it from being stored."

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        super().__init__(address or "default", options)
        if not self.address.isprintable():
            raise InputError("A microphone's address is an ALSA name such as plughw:CARD=Device")
        allow_options(options, "rate")
        # ALSA's own conversion of rates is crude, so ask for the one that most hardware has.
        self._rate = round(number_option(options, "rate", 48_000, 8_000, 192_000))

    @classmethod
    def scan(cls, seconds: float) -> list[Found]:
        def card(number: str) -> str:
            return (_CARDS / f"card{int(number)}" / "id").read_text().strip()

        try:
            return [
                Found(f"plughw:CARD={card(number)},DEV={int(device)}", name.strip())
                for number, device, name in _CAPTURE_LINE.findall((_CARDS / "pcm").read_text())
            ]
        except OSError:
            return []

    def run(self, feed: Feed) -> None:
        with ffmpeg_errors(_WHAT, _ADVICE):
            relay(_WHAT, self._audio(feed), feed)

    def _audio(self, feed: Feed) -> Events:
        resampler, clock = av.AudioResampler("s16", "mono", SAMPLE_RATE), SampleClock()
        with self._open() as container:
            for block in _blocks(container):
                pcm = b"".join(each.to_ndarray().tobytes() for each in resampler.resample(block))
                now = feed.now()
                place = clock.place(len(pcm) / 2 / SAMPLE_RATE, now.timestamp(), time.monotonic())
                if place.lost:
                    since, until = (_moment(place.start - each, now) for each in (place.lost, 0))
                    feed.missed(since, until, "the hub fell behind")
                yield Audio(_moment(place.start, now), pcm)
                time.sleep(place.early)

    def _open(self) -> InputContainer:
        _use_system_alsa()
        options = {"sample_rate": str(self._rate), "probesize": "32"}
        try:
            return av.open(self.address, "r", "alsa", {**options, "ch_layout": "mono"})
        except av.FFmpegError:  # much hardware has only stereo
            return av.open(self.address, "r", "alsa", {**options, "ch_layout": "stereo"})


def _blocks(container: InputContainer) -> Iterator[av.AudioFrame]:
    """FFmpeg reads ALSA's shortest period, a few milliseconds, which is too little to convert."""
    stream, block = container.streams.audio[0], bytearray()
    for packet in container.demux(stream):
        block += packet
        if len(block) >= 2 * stream.channels * stream.rate * _BLOCK_SECONDS:
            samples, block = np.frombuffer(block, np.int16)[np.newaxis], bytearray()
            frame = av.AudioFrame.from_ndarray(samples, "s16", f"{stream.channels}c")
            frame.sample_rate = stream.rate
            yield frame


def _use_system_alsa() -> None:
    """PyAV's own libasound looks under /tmp/vendor, where it was built and anyone may write."""
    libraries = (Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or ""), Path("/usr/lib64"))
    plugins = next((each for each in libraries if (each / "alsa-lib").is_dir()), Path("/usr/lib"))
    os.environ.setdefault("ALSA_CONFIG_DIR", str(_CONFIGURATION))
    os.environ.setdefault("ALSA_PLUGIN_DIR", str(plugins / "alsa-lib"))


def _moment(seconds: float, like: datetime) -> datetime:
    return datetime.fromtimestamp(seconds, like.tzinfo or UTC)


@dataclass(frozen=True, slots=True)
class SamplePosition:
    start: float
    """By the hub's clock."""
    lost: float
    """Seconds before `start` that never came."""
    early: float
    """Seconds to wait, for a source such as a file that gives sound faster than it happens."""


class SampleClock:
    """Dates sound by counting its samples, while keeping to the hub's clock for months."""

    def __init__(self) -> None:
        self._end: float | None = None
        """Where the sound so far ends, by the steady clock."""
        self._offset = 0.0
        self._corrected_at = self._window_began = 0.0
        self._least, self._least_before = math.inf, 0.0
        """The least lateness in this window, and in the one before."""

    def place(self, seconds: float, now: float, steady: float) -> SamplePosition:
        """For a piece that has just been read. `steady` is a clock that is never set."""
        if self._end is None:
            self._end, self._corrected_at, self._window_began = steady - seconds, steady, steady
        if abs(now - steady - self._offset) > _SLACK:
            self._offset = now - steady
        late = steady - self._end - seconds
        shift = self._shift(late, steady)
        start = self._end + shift
        self._end = start + seconds
        lost = shift if shift >= _LOSS else 0.0
        return SamplePosition(start + self._offset, lost, max(0.0, shift - late - _SLACK))

    def _shift(self, late: float, steady: float) -> float:
        shift = self._lasting_lateness(late, steady)
        if _SLACK < -late <= (steady - self._corrected_at) * _MOST_DRIFT:
            shift = late
        if shift:
            self._corrected_at = steady
        return shift

    def _lasting_lateness(self, late: float, steady: float) -> float:
        """Lateness that has held for a window, and so is drift or loss; otherwise 0.

        While it still grows or shrinks, the hub is only busy, and the sound waits in a buffer.
        """
        self._least = min(late, self._least)
        if steady - self._window_began < _WINDOW:
            return 0.0
        before, least = self._least_before, self._least
        self._window_began, self._least_before, self._least = steady, least, math.inf
        if least > _MOST_LATE or (least > _SLACK and abs(least - before) < _SLACK / 2):
            self._least_before = 0.0
            return least
        return 0.0

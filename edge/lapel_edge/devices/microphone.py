"""The hub's own microphone, through ALSA."""

import os
import re
import sysconfig
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from lapel import InputError
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.devices.interface import Device, Feed, Found
from lapel_edge.devices.options import allow, number
from lapel_edge.devices.reading import Events, ffmpeg_errors, relay
from lapel_edge.devices.sample_clock import SampleClock

_WHAT = "The microphone"
_ADVICE = "check that it is plugged in and free, and that this user is in the audio group"
_BLOCK_SECONDS = 0.1
_CARDS = Path("/proc/asound")
_CAPTURE_LINE = re.compile(r"^(\d+)-(\d+): ([^:]*):.*: capture \d+", re.MULTILINE)
_CONFIGURATION = Path("/usr/share/alsa")


class Microphone(Device):
    notice = "It hears everyone in the room, so tell them. `lapel mute` keeps it from being stored."

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        super().__init__(address or "default", options)
        if not self.address.isprintable():
            raise InputError("A microphone's address is an ALSA name such as plughw:CARD=Device")
        allow(options, "rate")
        # ALSA's own conversion of rates is crude, so ask for the one that most hardware has.
        self._rate = round(number(options, "rate", 48_000, 8_000, 192_000))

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

"""Simulated omiGlass: a scenario as the notifications that the firmware would send.

This shares no code with `lapel_bridge`, so that a misreading of the protocol in one is not hidden
by the same misreading in the other.
"""

import heapq
import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import Path

import av
from PIL import Image

from lapel_sim.scenario import Scenario

AUDIO = "19B10001-E8F2-537E-4F6C-D104768A1214"
PHOTO = "19B10005-E8F2-537E-4F6C-D104768A1214"

_FRAME_SECONDS = {20: 0.01, 21: 0.02}
_ATT_HEADER = 3
_AUDIO_HEADER = 3
_PHOTO_CHUNK = 200
_CHUNK_SECONDS = 0.005
_PHOTO_PERIOD = 30.0
_SENSOR = (800, 800)
MOUNTING = 2
"""The camera sits upside down, so its photos need two quarter turns."""


@dataclass(frozen=True, slots=True)
class Notification:
    characteristic: str
    data: bytes = field(repr=False)
    at: datetime


@dataclass(frozen=True, slots=True)
class Glasses:
    scenario: Scenario
    codec: int = 21
    """What the codec characteristic reads: Opus in frames of 10 ms (20) or of 20 ms (21)."""
    mtu: int = 247

    def notifications(self, day: datetime) -> Iterator[Notification]:
        """One connection's notifications in time order, on the date and in the zone of `day`."""
        return heapq.merge(self._audio(day), self._photos(day), key=lambda n: n.at.timestamp())

    def _audio(self, day: datetime) -> Iterator[Notification]:
        counter, period = 0, _FRAME_SECONDS[self.codec]
        for scene in self.scenario.scenes:
            sound = self.scenario.sound(scene)
            # Between scenes the microphone sleeps, and the counter stands still.
            for number, frame in enumerate(_opus_frames(sound, period) if sound else (), 1):
                for data in audio_notifications(frame, counter, self.mtu):
                    counter += 1
                    yield Notification(AUDIO, data, _moment(day, scene.at, number * period))

    def _photos(self, day: datetime) -> Iterator[Notification]:
        for scene in self.scenario.scenes:
            for number, path in enumerate(self.scenario.photos(scene)):
                for index, data in enumerate(photo_notifications(as_mounted(path), MOUNTING)):
                    seconds = number * _PHOTO_PERIOD + index * _CHUNK_SECONDS
                    yield Notification(PHOTO, data, _moment(day, scene.at, seconds))


def audio_notifications(frame: bytes, counter: int, mtu: int) -> list[bytes]:
    room = mtu - _ATT_HEADER - _AUDIO_HEADER
    return [
        struct.pack("<HB", (counter + fragment) & 0xFFFF, fragment) + frame[start : start + room]
        for fragment, start in enumerate(range(0, len(frame), room))
    ]


def photo_notifications(jpeg: bytes, quarter_turns: int | None) -> list[bytes]:
    """The packets of one photo.

    `quarter_turns` is None for firmware before 2.1.1, which omits it.
    """
    body = jpeg if quarter_turns is None else bytes([quarter_turns]) + jpeg
    chunks = [
        struct.pack("<H", index) + body[start : start + _PHOTO_CHUNK]
        for index, start in enumerate(range(0, len(body), _PHOTO_CHUNK))
    ]
    return [*chunks, b"\xff\xff"]


def opus_encoder(period: float) -> av.AudioCodecContext:
    encoder = av.CodecContext.create("libopus", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format = 16_000, "mono", "s16"
    encoder.bit_rate = 32_000
    encoder.options = {"frame_duration": str(round(period * 1000)), "vbr": "constrained"}
    return encoder


def _opus_frames(sound: Path, period: float) -> Iterator[bytes]:
    encoder = opus_encoder(period)
    with av.open(str(sound)) as container:
        for samples in container.decode(audio=0):
            samples.pts = None
            yield from map(bytes, encoder.encode(samples))
    yield from map(bytes, encoder.encode(None))


def as_mounted(photo: Path | io.BytesIO) -> bytes:
    jpeg = io.BytesIO()
    with Image.open(photo) as upright:
        upright.thumbnail(_SENSOR)
        upright.rotate(90 * MOUNTING, expand=True).save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()


def _moment(day: datetime, start: time, seconds: float) -> datetime:
    began = datetime.combine(day.date(), start, day.tzinfo)
    return datetime.fromtimestamp(began.timestamp() + seconds, day.tzinfo)

"""What a pendant or a pair of glasses does, with no I/O. Times are true seconds since the epoch."""

import io
import random
import re
import struct
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lapel_sim.glasses import (
    AUDIO,
    MOUNTING,
    PHOTO,
    as_mounted,
    audio_notifications,
    photo_notifications,
)
from lapel_sim.omi.microphone import OPUS
from lapel_sim.omi.ring import Ring

SERVICE = "19B10000-E8F2-537E-4F6C-D104768A1214"
CODEC = "19B10002-E8F2-537E-4F6C-D104768A1214"
CAMERA = "19B10006-E8F2-537E-4F6C-D104768A1214"
SETTING = "19B10011-E8F2-537E-4F6C-D104768A1214"
SET_TIME = "19B10031-E8F2-537E-4F6C-D104768A1214"
TIME = "19B10032-E8F2-537E-4F6C-D104768A1214"
BUTTON = "23BA7925-0000-1000-7450-346EAC492E92"
STORAGE = "30295781-4301-EABD-2904-2849ADFEAE43"
STORAGE_STATUS = "30295782-4301-EABD-2904-2849ADFEAE43"
BUZZ = "CAB1AB96-2EA5-4F4D-BB56-874B72CFC984"
BATTERY, MODEL, VERSION = "2A19", "2A24", "2A26"

TAP, DOUBLE_TAP = 1, 2

_COMMON = {
    "19B10010-E8F2-537E-4F6C-D104768A1214": {SETTING: "WRITE"},
    "180F": {BATTERY: "READ"},
    "180A": {MODEL: "READ", VERSION: "READ"},
}
_GLASSES = {SERVICE: {AUDIO: "NOTIFY", CODEC: "READ", PHOTO: "NOTIFY", CAMERA: "WRITE"}}
_PENDANT = {
    SERVICE: {AUDIO: "NOTIFY", CODEC: "READ"},
    "19B10030-E8F2-537E-4F6C-D104768A1214": {SET_TIME: "WRITE", TIME: "READ"},
    "23BA7924-0000-1000-7450-346EAC492E92": {BUTTON: "NOTIFY"},
    "30295780-4301-EABD-2904-2849ADFEAE43": {STORAGE: "WRITE|NOTIFY", STORAGE_STATUS: "READ"},
    "CAB1AB95-2EA5-4F4D-BB56-874B72CFC984": {BUZZ: "WRITE"},
}
_SMALLEST_MTU = 100
_BATTERY_SECONDS = 20 * 3600

Packet = tuple[str, bytes]
"""A characteristic, and a value notified on it or written to it."""


@dataclass(frozen=True, slots=True)
class DeviceModel:
    glasses: bool = False
    codec: int = 21
    version: str = "3.0.20"
    mtu: int = 498
    drift: float = 0.0
    """Parts per million that its clock gains."""
    capacity: int = 1_000_000
    """Records in its ring, each of about a tenth of a second."""
    loss: float = 0.0
    """The share of the packets of audio, photos and stored data that never arrive."""

    @property
    def name(self) -> str:
        return "OMI Glass" if self.glasses else "Omi"

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)))

    @property
    def services(self) -> dict[str, dict[str, str]]:
        return (_GLASSES if self.glasses else _PENDANT) | _COMMON


class Firmware:
    def __init__(self, model: DeviceModel, now: float) -> None:
        self.model = model
        self.ring = Ring(model.capacity, releases=model.release >= (3, 0, 21))
        self.mtu: int | None = None
        """None while it is disconnected."""
        self.camera_on = False
        self.settled = False
        """Whether the hub has set the clock on this connection. Glasses have no clock to set."""
        self.written: deque[Packet] = deque(maxlen=1000)
        """The latest writes of the hub."""
        self._switched_on = now
        self._clock: tuple[float, float] | None = None
        self._saved_time: float | None = None
        self._counter = 0
        self._rng = random.Random(0)

    def set_clock(self, shown: float | None, now: float) -> None:
        """Set the clock to `shown`.

        None is a clock that was never set, or lost with the battery.
        """
        self._clock = None if shown is None else (shown, now)
        self._saved_time = shown

    def restart(self, now: float) -> None:
        """Reboot, which takes the clock back to the time that it was last set to."""
        self.set_clock(self._saved_time, now)

    def clock(self, now: float) -> int:
        if self._clock is None:
            return 0
        shown, then = self._clock
        return int(shown + (now - then) * (1 + self.model.drift / 1e6))

    def connect(self, mtu: int) -> None:
        self.mtu, self.camera_on = mtu, self.model.glasses
        self.settled = self.model.glasses

    def disconnect(self) -> None:
        self.mtu = None
        self.ring.disconnect()

    def hear(self, frame: bytes, now: float) -> list[Packet]:
        if self.mtu is None:
            if self._has_ring and self.model.codec in OPUS and self._clock:
                self.ring.store(frame, self.clock(now))
            return []
        if self.mtu < _SMALLEST_MTU:
            return []
        packets = audio_notifications(frame, self._counter, self.mtu)
        self._counter += len(packets)
        return self._surviving(AUDIO, packets)

    def see(self, jpeg: bytes) -> list[Packet]:
        if self.mtu is None or not self.camera_on:
            return []
        turns = MOUNTING if self.model.release >= (2, 1, 1) else None
        return self._surviving(PHOTO, photo_notifications(as_mounted(io.BytesIO(jpeg)), turns))

    def press(self, gesture: int) -> list[Packet]:
        down, up = 4, 5
        return [(BUTTON, struct.pack("<ii", code, 0)) for code in (down, gesture, up)]

    def read(self, characteristic: str, now: float) -> bytes:
        status = self.ring.status(self._clock is not None) if self._has_ring else bytes(8)
        return {
            CODEC: bytes([self.model.codec]),
            TIME: struct.pack("<I", self.clock(now)),
            STORAGE_STATUS: status,
            BATTERY: bytes([max(1, 100 - int(100 * (now - self._switched_on) / _BATTERY_SECONDS))]),
            MODEL: self.model.name.encode(),
            VERSION: self.model.version.encode(),
        }[characteristic]

    def write(self, characteristic: str, value: bytes, now: float) -> Iterable[Packet]:
        self.written.append((characteristic, value))
        if characteristic == SET_TIME and len(value) == 4:
            self.set_clock(int.from_bytes(value, "little"), now)
            self.settled = True
        elif characteristic == CAMERA:
            self.camera_on = value != b"\0"
        elif characteristic == STORAGE and self._has_ring and self.mtu:
            return self._stored(self.ring.answer(value, self.mtu - 3))
        return []

    @property
    def _has_ring(self) -> bool:
        return not self.model.glasses and self.model.release >= (3, 0, 20)

    def _stored(self, answer: Iterable[bytes]) -> Iterator[Packet]:
        for data in answer:
            yield from self._surviving(STORAGE, [data]) if data[0] == 3 else [(STORAGE, data)]

    def _surviving(self, characteristic: str, packets: list[bytes]) -> list[Packet]:
        kept = (data for data in packets if self._rng.random() >= self.model.loss)
        return [(characteristic, data) for data in kept]

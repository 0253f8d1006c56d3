"""The characteristics of Omi devices, and what the small ones hold."""

import re
import struct
from datetime import datetime
from enum import Enum, IntEnum

from lapel_bridge.codecs import Codec

SERVICE_UUID = "19b10000-e8f2-537e-4f6c-d104768a1214"
AUDIO_UUID = "19b10001-e8f2-537e-4f6c-d104768a1214"
CODEC_UUID = "19b10002-e8f2-537e-4f6c-d104768a1214"
PHOTO_UUID = "19b10005-e8f2-537e-4f6c-d104768a1214"
CAMERA_UUID = "19b10006-e8f2-537e-4f6c-d104768a1214"
SET_TIME_UUID = "19b10031-e8f2-537e-4f6c-d104768a1214"
TIME_UUID = "19b10032-e8f2-537e-4f6c-d104768a1214"
BUTTON_UUID = "23ba7925-0000-1000-7450-346eac492e92"
STORAGE_UUID = "30295781-4301-eabd-2904-2849adfeae43"
STORAGE_STATUS_UUID = "30295782-4301-eabd-2904-2849adfeae43"
BUZZ_UUID = "cab1ab96-2ea5-4f4d-bb56-874b72cfc984"
BATTERY_UUID = "00002a19-0000-1000-8000-00805f9b34fb"
FIRMWARE_UUID = "00002a26-0000-1000-8000-00805f9b34fb"

CAMERA_OFF = 0
PHOTO_PERIODS = range(5, 128)
"""The seconds between photos that the camera can be told."""
PHOTO_MTU = 205

_VERSION = re.compile(rb"\s*v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?!\d)")
_RING_STATUS_BYTES = 16
_BUTTON_FORM = struct.Struct("<ii")
_BUTTON_REPEAT = 0.25
"""Seconds within which no finger repeats a gesture. A repeated packet must not undo a mute."""


class Buzz(IntEnum):
    SHORT = 1
    LONG = 3


class StorageProtocol(Enum):
    RING = "ring"
    MULTI_FILE = "multi-file"
    SINGLE_FILE = "single-file"
    UNKNOWN = "unknown"


def storage_protocol(firmware: bytes, status: bytes) -> StorageProtocol:
    """Three protocols share their UUIDs, and the ring's "advance" is "delete" in another.

    So it is a ring only if both the firmware's version and the storage status say so.
    """
    if not (version := _version(firmware)):
        return StorageProtocol.UNKNOWN
    if version < (3, 0, 17):
        return StorageProtocol.SINGLE_FILE
    if version < (3, 0, 20):
        return StorageProtocol.MULTI_FILE
    return StorageProtocol.RING if len(status) >= _RING_STATUS_BYTES else StorageProtocol.UNKNOWN


def releases_when_read(firmware: bytes) -> bool:
    """Whether its ring frees each record as it is sent, so that none can be read twice."""
    return _version(firmware) >= (3, 0, 21)


def _version(firmware: bytes) -> tuple[int, ...]:
    match = _VERSION.match(firmware)
    return tuple(map(int, match.groups())) if match else ()


def battery_percent(value: bytes) -> int | None:
    return value[0] if len(value) == 1 and value[0] <= 100 else None


def audio_mtu(codec: Codec) -> int:
    """The MTU below which a device may send no audio."""
    return 166 if codec is Codec.OPUS_20MS else 100


class Gesture(IntEnum):
    TAP = 1
    DOUBLE_TAP = 2


class Button:
    """A notification is two int32, of which the first says what the wearer did."""

    def __init__(self) -> None:
        self._latest: dict[Gesture, float] = {}

    def feed(self, notification: bytes, arrived: datetime) -> Gesture | None:
        """A long press, which switches the pendant off, and bare ups and downs give None."""
        if len(notification) != _BUTTON_FORM.size:
            return None
        code, _ = _BUTTON_FORM.unpack(notification)
        if code not in list(Gesture):
            return None
        gesture, now = Gesture(code), arrived.timestamp()
        previous, self._latest[gesture] = self._latest.get(gesture), now
        return gesture if previous is None or abs(now - previous) >= _BUTTON_REPEAT else None

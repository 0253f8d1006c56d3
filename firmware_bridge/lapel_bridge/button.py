"""Button notifications: two int32, of which the first says what the wearer did."""

import struct
from datetime import datetime
from enum import IntEnum

_NOTIFICATION = struct.Struct("<ii")
_REPEAT = 0.25
"""Seconds within which no finger repeats a gesture. A repeated packet must not undo a mute."""


class Gesture(IntEnum):
    TAP = 1
    DOUBLE_TAP = 2


class Button:
    def __init__(self) -> None:
        self._latest: dict[Gesture, float] = {}

    def feed(self, notification: bytes, arrived: datetime) -> Gesture | None:
        """A long press, which switches the pendant off, and bare ups and downs give None."""
        if len(notification) != _NOTIFICATION.size:
            return None
        code, _ = _NOTIFICATION.unpack(notification)
        if code not in list(Gesture):
            return None
        gesture, now = Gesture(code), arrived.timestamp()
        previous, self._latest[gesture] = self._latest.get(gesture), now
        return gesture if previous is None or abs(now - previous) >= _REPEAT else None

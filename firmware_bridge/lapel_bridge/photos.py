"""Photo chunks, `index u16 | up to 200 bytes`, put back together. `FF FF` alone ends a photo."""

from dataclasses import dataclass
from datetime import datetime

from lapel_bridge.events import Frame

MAX_PHOTO_BYTES = 200 * 1024
_END = b"\xff\xff"
_JPEG_START = b"\xff\xd8"
_UPSIDE_DOWN = 2
_MAX_STALL = 5.0
"""Seconds between two chunks, past which the second may belong to a later photo."""


@dataclass(slots=True)
class _Unfinished:
    began: datetime
    quarter_turns: int
    jpeg: bytearray
    latest: datetime
    index: int = 0


class PhotoStream:
    """Devices never send a chunk again, so a photo with a hole is dropped."""

    def __init__(self) -> None:
        self.losses = 0
        """How many photos were begun and dropped."""
        self._open: _Unfinished | None = None
        self._previous = b""

    def feed(self, notification: bytes, arrived: datetime) -> Frame | None:
        if notification == _END:
            return self._close(arrived)
        index, payload = int.from_bytes(notification[:2], "little"), notification[2:]
        if not payload:
            return None
        if notification == self._previous and self._open and not _stalled(self._open, arrived):
            return None
        self._previous = notification
        if index == 0:
            self._begin(payload, arrived)
        else:
            self._extend(index, payload, arrived)
        return None

    def _begin(self, payload: bytes, arrived: datetime) -> None:
        self._drop()
        if payload.startswith(_JPEG_START):
            # Firmware before 2.1.1 has no orientation byte, and its camera is upside down.
            self._open = _Unfinished(arrived, _UPSIDE_DOWN, bytearray(payload), arrived)
        elif payload[0] < 4 and payload.startswith(_JPEG_START, 1):
            self._open = _Unfinished(arrived, payload[0], bytearray(payload[1:]), arrived)

    def _extend(self, index: int, payload: bytes, arrived: datetime) -> None:
        photo = self._open
        if (
            photo is None
            or index != photo.index + 1
            or _stalled(photo, arrived)
            or len(photo.jpeg) + len(payload) > MAX_PHOTO_BYTES
        ):
            self._drop()
            return
        photo.jpeg += payload
        photo.index, photo.latest = index, arrived

    def _close(self, arrived: datetime) -> Frame | None:
        photo = self._open
        # Losing the last chunks leaves no hole in the indexes, but it takes JPEG's end marker.
        if photo is None or _stalled(photo, arrived) or b"\xff\xd9" not in photo.jpeg[-512:]:
            self._drop()
            return None
        self._open = None
        return Frame(photo.began, bytes(photo.jpeg), photo.quarter_turns)

    def _drop(self) -> None:
        self.losses += self._open is not None
        self._open = None


def _stalled(photo: _Unfinished, now: datetime) -> bool:
    return now.timestamp() - photo.latest.timestamp() > _MAX_STALL

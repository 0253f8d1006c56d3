"""Telling a hub why the cloud cannot store its batch.

The notice is sealed like a reply, with the sequence 0, which no request has. So a hub that knows no
notices takes it for the reply to some other request, and sends its batch again.
"""

from dataclasses import replace
from enum import StrEnum

from lapel.errors import SyncError
from lapel.sync.envelope import Channel, Direction

NOTICE_SEQUENCE = 0

# SQLite's words, and the system's, which PostgreSQL passes on.
_NO_ROOM = ("disk is full", "No space left on device", "quota exceeded")


class Outage(StrEnum):
    DISK_FULL = "disk full"
    DAMAGED = "damaged"


_REASONS: dict[str, str] = {
    Outage.DISK_FULL: "The cloud's disk is full or cannot be written",
    Outage.DAMAGED: "The cloud's copy of this account is missing or damaged",
}


def is_disk_full(error: Exception) -> bool:
    return any(words in str(error) for words in _NO_ROOM)


def outage_notice(channel: Channel, request: bytes, outage: Outage) -> bytes:
    """Raises `BatchError` for a forged or malformed request."""
    stamp, _ = channel.open(Direction.UP, request)
    return channel.seal(Direction.DOWN, replace(stamp, sequence=NOTICE_SEQUENCE), outage.encode())


def outage_error(notice: bytes) -> SyncError:
    reason = _REASONS.get(notice.decode(errors="replace"), "The cloud cannot store anything now")
    return SyncError(f"{reason}, so changes wait on this hub: tell the cloud's operator")

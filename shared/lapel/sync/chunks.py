"""A record that is too large for one batch travels in parts.

Going up, the parts wait in the replica, since any worker may get the next. They are sealed by a
key that only comes with the last, so a record that is erased halfway leaves nothing to read.
Going down, each is cut from the record as it stands, and they wait in the hub's memory.
"""

import hashlib
import secrets

from cryptography.exceptions import InvalidTag

from lapel.store import Store
from lapel.store.keys import KEY_BYTES, seal, unseal
from lapel.sync.envelope import BatchError, parse
from lapel.sync.messages import FULL_BYTES, MAX_RECORD_BYTES, Part, Put
from lapel.types.records import new_id

_SEAL_BYTES = 64


class Upload:
    def __init__(self, encoded: bytes) -> None:
        self.gathered = 0
        """How many bytes the cloud says that it has."""
        self._tag, self._key = new_id(), secrets.token_bytes(KEY_BYTES)
        self._sealed = seal(self._key, encoded, self._tag.encode())

    @property
    def is_over(self) -> bool:
        return self.gathered >= len(self._sealed)

    def next_part(self) -> Part:
        part = _cut(self._sealed, self._tag, self.gathered)
        return part.model_copy(update={"key": self._key}) if part.end == part.total else part


def gather(store: Store, hub: str, part: Part | None) -> tuple[int, Put | None]:
    """In the cloud: store a part. Returns the bytes received so far, and the record once whole.

    The hub's parts of any other record are dropped.
    """
    store.replica.drop_parts(hub, except_tag=part.tag if part else None)
    if part is None:
        return 0, None
    if not part.end <= part.total <= MAX_RECORD_BYTES + _SEAL_BYTES:
        raise BatchError("The batch has a part of a record that is too large")
    received = store.replica.parts_length(hub)
    if part.place != received:
        return received, None
    if part.end < part.total:
        store.replica.add_part(hub, part.tag, part.place, part.content)
        return part.end, None
    earlier = store.replica.parts(hub)
    store.replica.drop_parts(hub)
    try:
        whole = unseal(part.key or b"", b"".join([*earlier, part.content]), part.tag.encode())
    except (InvalidTag, ValueError):
        raise BatchError("The parts of a record do not fit together") from None
    return part.end, parse(Put, whole)


def part_to_send_down(encoded: bytes, gathered: tuple[str, int] | None) -> Part:
    """The part that follows what the hub has `gathered`.

    A record that has changed meanwhile has another tag, and starts again from its first byte.
    """
    tag = hashlib.sha256(encoded).hexdigest()
    continues = gathered and gathered[0] == tag and gathered[1] < len(encoded)
    return _cut(encoded, tag, gathered[1] if gathered and continues else 0)


class Download:
    def __init__(self) -> None:
        self._tag, self._received = "", bytearray()

    @property
    def gathered(self) -> tuple[str, int] | None:
        return (self._tag, len(self._received)) if self._received else None

    def take(self, part: Part | None) -> Put | None:
        """Add a part. Returns the record once its last part has come."""
        if part and part.place not in (0, len(self._received)):
            raise BatchError("The parts of a record do not fit together")
        self._tag = part.tag if part else ""
        self._received[part.place if part else 0 :] = part.content if part else b""
        if part is None or part.end < part.total:
            return None
        whole, self._received = bytes(self._received), bytearray()
        return parse(Put, whole)


def _cut(whole: bytes, tag: str, place: int) -> Part:
    return Part(tag=tag, place=place, total=len(whole), content=whole[place : place + FULL_BYTES])

"""What the hub remembers of a token's last pushes, to know them when they come again.

They are sealed with a key made from the token, which the hub does not keep. So a locked hub and
a running one share them, and they cannot be read from the card.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from cryptography.exceptions import InvalidTag
from pydantic import TypeAdapter, ValidationError

from lapel.store.keys import KEY_BYTES, seal, unseal
from lapel.system.files import write_private
from lapel_edge.spool.queue import SpoolFullError

Receipt = TypeVar("Receipt")


class Receipts(Generic[Receipt]):
    def __init__(self, home: Path, token: str, topic: str, form: TypeAdapter[list[Receipt]]):
        secret = hashlib.blake2b(f"{topic} {token}".encode(), person=b"receipts").digest()
        self._key = secret[:KEY_BYTES]
        self._path = home / "pushes" / secret[-8:].hex()
        self._form = form

    def load(self) -> list[Receipt]:
        """Oldest first. If they are damaged, a resend is stored twice rather than refused."""
        with suppress(OSError, InvalidTag, ValidationError):
            return self._form.validate_json(unseal(self._key, self._path.read_bytes(), b""))
        return []

    def save(self, receipts: list[Receipt]) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            write_private(self._path, seal(self._key, self._form.dump_json(receipts), b""))
        except OSError as error:
            raise SpoolFullError(f"the disk cannot be written: {error.strerror}") from None

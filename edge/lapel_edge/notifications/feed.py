"""The to-dos as a calendar feed. Its secret is no token, so nothing else accepts it."""

import hashlib
import hmac
import re
import secrets

from lapel import InputError, Memory
from lapel.exports import export
from lapel.memory.ledger.notifications import FEED

PATH = "/feeds/{secret}/to-dos.ics"


class ToDoFeed:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    @property
    def is_on(self) -> bool:
        return self._memory.state.get(FEED) is not None

    def create(self, hub: str) -> str:
        """Returns its address, which cannot be shown again. Any earlier one ends."""
        if not (found := re.fullmatch(r"(https?://[^\s/?#@]+)/?", hub.strip())):
            raise InputError(
                "Give the hub's address with no path, such as https://hub.example:8700"
            )
        secret = secrets.token_hex(24)
        self._memory.state.set(FEED, _hashed(secret))
        self._memory.keep_ledger()
        return found[1] + PATH.format(secret=secret)

    def revoke(self) -> None:
        self._memory.state.drop(FEED)
        self._memory.keep_ledger()

    def read(self, secret: str) -> bytes | None:
        """None unless the secret is the feed's."""
        if not hmac.compare_digest(_hashed(secret), self._memory.state.get(FEED) or ""):
            return None
        return b"".join(export(self._memory, "ical"))


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

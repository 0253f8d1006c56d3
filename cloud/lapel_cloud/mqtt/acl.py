"""Who may log in to the broker, and what each may do there."""

import hmac
import secrets
from dataclasses import dataclass, field

from lapel.sync import Direction
from lapel.sync.pairing import EVERY_HUB, broker_password
from lapel_cloud.accounts.hubs import Hubs

MANAGER = "manager"
"""The sync worker's user name. A hub's is its id, which is hexadecimal."""


@dataclass(frozen=True, slots=True)
class Access:
    hubs: Hubs
    manager_password: str = field(default_factory=lambda: secrets.token_hex(24), repr=False)

    def may_log_in(self, user: str, password: str) -> bool:
        if user == MANAGER:
            given = password.encode(errors="replace")
            return hmac.compare_digest(given, self.manager_password.encode())
        return self.is_hub(user, password)

    def is_hub(self, user: str, password: str) -> bool:
        """Whether this is a hub's login. Its password is derived from its key, or from pairing."""
        hub = self.hubs.get(user) if user.isalnum() else None
        if hub is None:
            return False
        given, derived = password.encode(errors="replace"), broker_password(hub.channel).encode()
        return hmac.compare_digest(given, derived) or self.hubs.has_password(user, password)

    def revoked(self, users: set[str]) -> set[str]:
        """Those of `users` that are no longer paired."""
        hubs = users - {MANAGER}
        return hubs and hubs - self.hubs.ids()

    def may_publish(self, user: str, topic: str) -> bool:
        return user == MANAGER or topic == Direction.UP.topic(user)

    def may_receive(self, user: str, topic: str) -> bool:
        return user == MANAGER or topic in (Direction.DOWN.topic(user), EVERY_HUB)

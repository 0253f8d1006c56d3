"""What a ledger says of notifications: a restore repeats none, and revives no removed address."""

import json

from pydantic import BaseModel

from lapel.store import Store

PREFIX = "notify/"
"""In `meta`, before all that the hub keeps about notifications."""
ADDRESS = f"{PREFIX}address/"
SENT = f"{PREFIX}sent/"
"""Before an address's id: when each message went to it, by a key made of ids and dates."""
FEED = f"{PREFIX}feed"
"""The hash of the secret in the calendar feed's address."""


class Notified(BaseModel):
    sent: dict[str, dict[str, float]]
    """It has an entry for each address that is still in use."""
    feed: str | None

    @classmethod
    def of(cls, store: Store) -> "Notified":
        sent = {
            id: json.loads(store.meta(SENT + id) or "{}") for id in store.meta_by_prefix(ADDRESS)
        }
        return cls(sent=sent, feed=store.meta(FEED))

    def apply_to(self, store: Store) -> None:
        own = self.of(store)
        for id, sent in own.sent.items():
            if id in self.sent:
                store.set_meta(SENT + id, json.dumps(sent | self.sent[id]))
            else:
                store.drop_meta(ADDRESS + id)
                store.drop_meta(SENT + id)
                store.note_erased_words()
        if own.feed != self.feed:
            store.drop_meta(FEED)

"""The part of a hub's health that only sync knows."""

from lapel.store import Store
from lapel.store.rows import moment
from lapel.sync.base import label
from lapel.sync.health import Health
from lapel.sync.outbox import Outbox
from lapel.sync.sharing import Sharer


def completed(store: Store, health: Health, sending: int) -> Health:
    """As it will stand once that many of the queued changes have arrived."""
    outbox, sharer = Outbox(store), Sharer(store)
    pending = max(0, len(outbox) - sending)
    oldest = outbox.oldest if pending else None
    until = [health.complete_until, None if oldest is None else moment(oldest)]
    devices = (d.model_copy(update={"name": label(sharer.masked(d.name))}) for d in health.devices)
    return health.model_copy(
        update={
            "pending": pending,
            "complete_until": min(filter(None, until), default=None),
            "devices": tuple(devices),
        }
    )

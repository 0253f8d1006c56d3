"""Which pictures may leave the hub."""

from lapel.kinds import EventType
from lapel.records import Record
from lapel.store import Store
from lapel.text import PLACEHOLDER


def public_thumbnail(store: Store, record: Record) -> bytes | None:
    """Only if nothing in it was ever masked or forgotten, which the picture would still show."""
    if record.event_type is not EventType.SIGHTING or record.redactions or record.private:
        return None
    if (image := store.pictures.thumbnail(record.id)) is None:
        return None
    read = store.dependents(record.id)
    texts = [step.text for step in store.history.of(record)] + [each.text for each in read]
    hidden = any(each.redactions or not each.may_sync for each in read)
    return None if hidden or any(map(PLACEHOLDER.search, texts)) else image

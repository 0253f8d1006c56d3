"""What has left a hub for its cloud, what is about to, and what was taken back."""

from dataclasses import dataclass
from enum import StrEnum

from lapel.recall.browse import ListPage, position
from lapel.store import Store
from lapel.sync import Outbox, Pairing
from lapel.types.records import Record

LOOKED_AT = 1000
"""Rows scanned for each page. If few qualify, the page is short but still has a `next`."""


class SentState(StrEnum):
    SENT = "sent"
    """The cloud has it, or may have: the last batch need not have been acknowledged."""
    WAITING = "waiting"
    WITHDRAWN = "withdrawn"
    """It was found to be private after it had left."""


@dataclass(frozen=True, slots=True)
class SentRecord:
    id: str
    record: Record | None
    """None for an erasure."""
    waiting: bool
    """Whether the cloud has yet to hear of its latest change."""


def has_sent(store: Store) -> bool:
    return store.outbox.any_known()


def sent_page(
    store: Store, state: SentState, limit: int, cursor: str | None = None
) -> ListPage[SentRecord]:
    """A page of the log, newest first: waiting records by change time, others by capture time."""
    outbox, before = Outbox(store), position(cursor)
    if state is SentState.WAITING and Pairing.load(store) is None:
        return ListPage([], None)
    if state is SentState.WAITING:
        rows = [(seq, 0, id) for seq, id in store.outbox.latest_changes(before[0], LOOKED_AT)]
        wanted = outbox.queued([id for *_, id in rows])
    else:
        rows = store.outbox.latest_records(before, LOOKED_AT, private=state is SentState.WITHDRAWN)
        wanted = store.outbox.known_among(id for *_, id in rows)
    found = [row for row in rows if row[2] in wanted]
    last = found[limit - 1] if len(found) > limit else rows[-1] if len(rows) == LOOKED_AT else None
    shown = [id for *_, id in found[:limit]]
    records, queued = {each.id: each for each in store.get_all(shown)}, outbox.queued(shown)
    items = [SentRecord(id, records.get(id), id in queued) for id in shown]
    return ListPage(items, f"{last[0]}_{last[1]}" if last else None)

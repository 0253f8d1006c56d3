"""Muting a range of time, on a hub or in the cloud, from where it reaches every hub."""

from collections.abc import Iterable
from datetime import datetime

from lapel.errors import InputError
from lapel.store import Store
from lapel.store.database import is_hub
from lapel.store.intervals import FOREVER, Interval, IntervalKind
from lapel.store.rows import micros, moment
from lapel.sync.messages import MAX_MUTES, Mute
from lapel.types.inputs import CAPTURE_YEARS
from lapel.types.records import new_id

RANGE = "range"
"""The `source` of a muted interval that was given as a start and an end."""


def mute_range(store: Store, since: datetime, until: datetime) -> None:
    """Store nothing that is captured in that time. What is in memory already stays."""
    _set_range(store, since, until, lifted=False)


def lift_range(store: Store, since: datetime, until: datetime) -> None:
    """Cancel the muted ranges within that time. What was dropped does not come back."""
    _set_range(store, since, until, lifted=True)


def mutes_after(store: Store, id: str | None) -> tuple[Mute, ...]:
    """In the cloud: those that follow the last one a hub has, or all if that one is unknown."""
    rows = store.replica.mutes_after(id or "", MAX_MUTES)
    return tuple(Mute(id=id, since=a, until=b, lifted=bool(lifted)) for id, a, b, lifted in rows)


def apply_cloud_mutes(store: Store, mutes: Iterable[Mute]) -> bool:
    """On a hub: apply the cloud's mutes that it has not applied before.

    Returns whether any was new.
    """
    new = [each for each in mutes if store.outbox.note_obeyed_mute(each.id)]
    for each in new:
        _apply(store, each)
    return bool(new)


def _set_range(store: Store, since: datetime, until: datetime, *, lifted: bool) -> None:
    if since.year not in CAPTURE_YEARS or not (until.year in CAPTURE_YEARS or until == FOREVER):
        raise InputError(f"Give times from {CAPTURE_YEARS[0]} to {CAPTURE_YEARS[-1]}")
    if since.timestamp() >= until.timestamp():
        raise InputError("The range ends before it starts")
    mute = Mute(id=new_id(), since=micros(since), until=micros(until), lifted=lifted)
    with store.transaction():
        _apply(store, mute)
        if not is_hub(store.database):
            store.replica.add_mute((mute.id, mute.since, mute.until, int(lifted)))


def _apply(store: Store, mute: Mute) -> None:
    change = store.intervals.remove if mute.lifted else store.intervals.add
    change(IntervalKind.MUTED, Interval(moment(mute.since), moment(mute.until), RANGE))

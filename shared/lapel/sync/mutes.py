"""Muted ranges, which hold on every replica of an account, wherever they were set or cancelled.

A replica keeps a set of `Mute` entries that only grows, so two replicas agree by taking the union.
A cancellation names the mute that it cuts. It therefore spares one that it has not heard of.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from pydantic import TypeAdapter

from lapel.errors import InputError
from lapel.store import Store
from lapel.store.intervals import FOREVER, Interval, IntervalKind
from lapel.store.intervals import RANGE as RANGE
from lapel.store.rows import micros, moment
from lapel.sync.messages import MAX_MUTES, Mute
from lapel.types.inputs import CAPTURE_YEARS
from lapel.types.records import new_id

_KEY = "muted_ranges"
_MUTES = TypeAdapter(list[Mute])

_Span = tuple[int, int]


class MutedRange(NamedTuple):
    """What is left of one mute. Those that touch stay apart."""

    since: datetime
    until: datetime
    id: str


def muted_ranges(store: Store, after: datetime) -> list[MutedRange]:
    """Those that end after that time, soonest first."""
    mutes = _saved(store)
    if _stored(store) - _joined(span for _, span in _in_force(mutes)):
        with store.transaction():
            mutes = all_mutes(store)
    ranges = (MutedRange(moment(start), moment(end), id) for id, (start, end) in _in_force(mutes))
    return sorted(each for each in ranges if each.until > after)


def mute_range(store: Store, since: datetime, until: datetime) -> None:
    """Store nothing that is captured in that time. What is in memory already stays."""
    _check(since, until)
    with store.transaction():
        if len(all_mutes(store)) >= MAX_MUTES // 2:
            raise InputError("Too many ranges were muted: use quiet hours for those that recur")
        merge_mutes(store, [Mute(id=new_id(), since=micros(since), until=micros(until))])
        store.erase_audio_within(Interval(since, until))


def lift_range(store: Store, since: datetime, until: datetime) -> None:
    """Cancel the muted ranges within that time. What was dropped does not come back."""
    _check(since, until)
    cancel(store, Interval(since, until))


def cancel(store: Store, time: Interval, only: str | None = None) -> None:
    """`lift_range`, for a time that the user did not type. `only` is the id of one mute."""
    since, until = micros(time.since), micros(time.until)
    with store.transaction():
        lifts = [
            Mute(id=id, since=max(start, since), until=min(end, until), lifted=True)
            for id, (start, end) in _in_force(all_mutes(store))
            if max(start, since) < min(end, until) and only in (None, id)
        ]
        merge_mutes(store, lifts)


def all_mutes(store: Store) -> set[Mute]:
    """Call it in a transaction. A range from before entries were kept gets its entry now."""
    mutes = _saved(store)
    covered = _joined(span for _, span in _in_force(mutes))
    spans = [part for span in _stored(store) - covered for part in _without(span, covered)]
    if spans:
        mutes |= {Mute(id=new_id(), since=since, until=until) for since, until in spans}
        _save(store, mutes)
    return mutes


def mutes_digest(store: Store) -> str:
    """The same on two replicas that have the same entries."""
    if store.meta(_KEY) is None and _stored(store):
        with store.transaction():
            all_mutes(store)
    return hashlib.sha256((store.meta(_KEY) or "").encode()).hexdigest()[:32]


def merge_mutes(store: Store, others: Iterable[Mute]) -> bool:
    """Call it in a transaction. Returns whether the muted time has changed."""
    own = all_mutes(store)
    if (mutes := own.union(others)) == own:
        return False
    _save(store, mutes)
    before, after = _stored(store), _joined(span for _, span in _in_force(mutes))
    for since, until in before - after:
        store.intervals.discard(IntervalKind.MUTED, Interval(moment(since), moment(until), RANGE))
    for since, until in after - before:
        store.intervals.add(IntervalKind.MUTED, Interval(moment(since), moment(until), RANGE))
    return before != after


def drop_mutes(store: Store) -> None:
    """For a store that only holds a copy of another's muted times, and is to be filled again."""
    store.drop_meta(_KEY)


def in_order(mutes: Iterable[Mute]) -> tuple[Mute, ...]:
    return tuple(sorted(mutes, key=lambda each: (each.since, each.until, each.id, each.lifted)))


def _check(since: datetime, until: datetime) -> None:
    if since.year not in CAPTURE_YEARS or not (until.year in CAPTURE_YEARS or until == FOREVER):
        raise InputError(f"Give times from {CAPTURE_YEARS[0]} to {CAPTURE_YEARS[-1]}")
    if since.timestamp() >= until.timestamp():
        raise InputError("The range ends before it starts")


def _saved(store: Store) -> set[Mute]:
    return set(_MUTES.validate_json(store.meta(_KEY) or "[]"))


def _save(store: Store, mutes: Collection[Mute]) -> None:
    store.set_meta(_KEY, _MUTES.dump_json([*in_order(mutes)], exclude_defaults=True).decode())


def _stored(store: Store) -> set[_Span]:
    ranges = store.intervals.within(IntervalKind.MUTED, source=RANGE)
    return {(micros(each.since), micros(each.until)) for each in ranges}


def _in_force(mutes: Collection[Mute]) -> Iterator[tuple[str, _Span]]:
    """What is left of each mute, with its id."""
    lifts = defaultdict(list)
    for each in mutes:
        if each.lifted:
            lifts[each.id].append((each.since, each.until))
    for each in mutes:
        if not each.lifted:
            for span in _without((each.since, each.until), lifts[each.id]):
                yield each.id, span


def _without(span: _Span, cuts: Iterable[_Span]) -> Iterator[_Span]:
    since, until = span
    for start, end in [*sorted(cuts), (until, until)]:
        if since < min(start, until):
            yield since, min(start, until)
        since = max(since, end)


def _joined(spans: Iterable[_Span]) -> set[_Span]:
    """Those that touch become one, as in `Intervals`."""
    joined: list[_Span] = []
    for since, until in sorted(spans):
        if joined and since <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(until, joined[-1][1])
        else:
            joined.append((since, until))
    return set(joined)

"""The cloud's side of asking hubs to forget what only they hold. `forget_holds` is the hub's side.

A hub says that it has a request, and later that its owner has answered. It never says what
matched, or what the answer was.
"""

from collections.abc import Callable, Collection, Mapping
from datetime import timedelta

from pydantic import BaseModel

from lapel.store import Store
from lapel.store.rows import micros, moment
from lapel.sync.base import label
from lapel.sync.messages import (
    MAX_FORGET_REQUESTS,
    MAX_KEPT,
    MAX_KNOWN_AS,
    ForgetRequest,
    SyncRequest,
)
from lapel.types.records import new_id
from lapel.write.forget import Target

META = "forget request/"
"""The prefix of a request's key in `meta`, on the hub and in the cloud."""
KEPT_FOR = timedelta(days=30)
"""How long a request keeps a person's name for an absent hub, and stays listed once answered."""


class Asked(BaseModel):
    request: ForgetRequest
    delivered_to: set[str] = set()
    answered_by: set[str] = set()
    answered: int | None = None
    """When the last of the account's hubs had answered."""


def ask_hubs(store: Store, target: Target) -> ForgetRequest:
    """Queue a request for every hub. Call it in the transaction that forgets the target here."""
    now = store.clock()
    until = min(target.until or now, now) if target.since or target.until else None
    request = ForgetRequest(
        id=new_id(),
        asked=micros(now),
        what=target.what,
        subject=target.id or target.conversation or target.person,
        since=_clamped(micros(target.since), now=micros(now)) if target.since else None,
        until=_clamped(micros(until), now=micros(now)) if until else None,
        keep=target.keep[:MAX_KEPT],
        known_as=tuple((label(name), label(role)) for name, role in target.known_as[:MAX_KNOWN_AS]),
    )
    _save(store, Asked(request=request))
    return request


def exchange(
    store: Store, hub: str, from_hub: SyncRequest, hubs: Callable[[], Collection[str]]
) -> tuple[ForgetRequest, ...]:
    """Note what a hub has and has answered, and return the requests that it lacks."""
    waiting = [each for each in asked(store) if each.answered is None]
    everyone = {hub, *hubs()} if waiting else set()
    for each in waiting:
        before = each.model_copy(deep=True)
        if each.request.id in from_hub.answered:
            each.answered_by.add(hub)
        if each.request.id in (*from_hub.answered, *from_hub.holding):
            each.delivered_to.add(hub)
        if each.delivered_to >= everyone:
            _drop_name(store, each)
        if each.answered_by >= everyone:
            each.answered = micros(store.clock())
        if each.answered and each.request.what == "record":
            store.drop_meta(META + each.request.id)
        elif each != before:
            _save(store, each)
    lacking = (
        e for e in waiting if hub not in e.answered_by and e.request.id not in from_hub.holding
    )
    return tuple(each.request for each in lacking)[:MAX_FORGET_REQUESTS]


def asked(store: Store) -> list[Asked]:
    """All requests, oldest first. It first drops those past `KEPT_FOR`, or the name in them."""
    if any(_is_overdue(store, each) for each in _all(store)):
        with store.transaction():
            for each in _all(store):
                if _is_overdue(store, each):
                    _expire(store, each)
    return _all(store)


def synced_hubs(store: Store) -> list[str]:
    """The ids of all hubs that have ever synced, revoked ones too."""
    return store.replica.hubs()


def for_ledger(store: Store) -> dict[str, str]:
    """The unanswered requests as JSON, by id. They lack the name, since a ledger holds none."""
    waiting = (each.request.nameless for each in _all(store) if each.answered is None)
    return {each.id: Asked(request=each).model_dump_json() for each in waiting}


def restore(store: Store, kept: Mapping[str, str]) -> None:
    """Ask again what was asked after the backup. A hub that has answered just says so."""
    for id, each in kept.items():
        if store.meta(META + id) is None:
            store.set_meta(META + id, each)


def _clamped(time: int, *, now: int) -> int:
    """The time, kept between now and the year 100: the wire takes none before the year 70."""
    return min(max(time, -59 * 10**15), now)


def _is_overdue(store: Store, each: Asked) -> bool:
    if store.clock() - moment(each.answered or each.request.asked) < KEPT_FOR:
        return False
    return bool(each.answered or each.request != each.request.nameless or not synced_hubs(store))


def _expire(store: Store, each: Asked) -> None:
    _drop_name(store, each)
    if each.answered or not synced_hubs(store):
        store.drop_meta(META + each.request.id)
    else:
        _save(store, each)


def _drop_name(store: Store, each: Asked) -> None:
    if each.request != each.request.nameless:
        each.request = each.request.nameless
        store.note_erased_words()


def _all(store: Store) -> list[Asked]:
    found = map(Asked.model_validate_json, store.meta_by_prefix(META).values())
    return sorted(found, key=lambda each: (each.request.asked, each.request.id))


def _save(store: Store, each: Asked) -> None:
    store.set_meta(META + each.request.id, each.model_dump_json())

"""The calendars that a hub follows. Their addresses rest in its encrypted store, and never sync."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from pydantic import TypeAdapter

from lapel import Memory
from lapel.errors import InputError, NotFoundError
from lapel.memory.calendar import SUBSCRIPTIONS, CalendarSource
from lapel.types.records import new_id
from lapel_edge.calendars.fetch import checked_address, fetch
from lapel_edge.calendars.ics import CalendarFile, read_calendar

_log = logging.getLogger(__name__)

EVERY = timedelta(minutes=30)
_LONGEST_NAME = 60
_MOST = 20


@dataclass(frozen=True, slots=True)
class Subscription:
    id: str
    name: str
    address: str = field(repr=False)
    tried: datetime
    fetched: datetime
    events: int = 0
    problem: str | None = None

    @property
    def shown(self) -> str:
        """The host alone: any other part of the address may be what opens the calendar."""
        return f"{checked_address(self.address).host}/…"

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "address": self.shown,
            "fetched": self.fetched.isoformat(),
            "events": self.events,
            "problem": self.problem,
        }


_STORED = TypeAdapter(list[Subscription])


class Subscriptions:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def all(self) -> list[Subscription]:
        return _STORED.validate_json(self._memory.state.get(SUBSCRIPTIONS) or "[]")

    def add(self, address: str, name: str = "") -> Subscription:
        """It is kept only if a calendar is fetched from it now."""
        url, now = checked_address(address), self._memory.now()
        new = Subscription(new_id(), self._new_name(name, url.host), str(url), now, now)
        self._check_room_for(new)
        try:
            calendar = self._read(new, lambda: False)
        except InputError as error:
            raise InputError(f"No calendar was read from {new.shown}: {error}") from None
        with self._memory.transaction():
            self._check_room_for(new)
            self._save([*self.all(), new])
        return self._take(new, calendar, lambda: False)

    def remove(self, name: str) -> int:
        """Returns how many events went with it."""
        with self._memory.transaction():
            gone = next((e for e in self.all() if e.name.casefold() == name.casefold()), None)
            if gone is None:
                raise NotFoundError("No calendar has that name: `lapel calendar list` has them")
            self._save([each for each in self.all() if each.id != gone.id])
        return self._memory.calendar.drop(gone.id)

    def refresh(
        self, old: Subscription, stopping: Callable[[], bool] = lambda: False
    ) -> Subscription:
        """If it fails, the events stay as they were, and `problem` says why."""
        tried = self._update(replace(old, tried=self._memory.now()))
        try:
            return self._take(tried, self._read(tried, stopping), stopping)
        except InputError as error:
            if stopping():
                return self._update(old)
            if str(error) != old.problem:
                _log.warning("The calendar at %s was not read: %s", old.shown, error)
            return self._update(replace(tried, problem=str(error)))

    def tick(self, stopping: Callable[[], bool] = lambda: False) -> None:
        """Fetch those that are due, which includes any that a wrong clock dated in the future."""
        for each in self.all():
            if not (stopping() or timedelta() <= self._memory.now() - each.tried < EVERY):
                self.refresh(each, stopping)

    def _read(self, subscription: Subscription, stopping: Callable[[], bool]) -> CalendarFile:
        memory, data = self._memory, fetch(subscription.address, stopping)
        return read_calendar(data, memory.zone, memory.now(), memory.privacy.wearer_names())

    def _take(
        self, subscription: Subscription, calendar: CalendarFile, stopping: Callable[[], bool]
    ) -> Subscription:
        def is_removed() -> bool:
            return subscription.id not in {each.id for each in self.all()}

        source = CalendarSource(subscription.id, is_subscribed=True)
        self._memory.calendar.take(source, calendar.entries, lambda: stopping() or is_removed())
        if is_removed():
            self._memory.calendar.drop(subscription.id)
        events = sum(bool(each.times) for each in calendar.entries)
        problem = "; ".join(calendar.problems[:3]) or None
        return self._update(
            replace(subscription, fetched=subscription.tried, events=events, problem=problem)
        )

    def _new_name(self, given: str, host: str) -> str:
        if not (name := " ".join(given.split())):
            taken = {each.name.casefold() for each in self.all()}
            names = (host if n == 1 else f"{host}-{n}" for n in count(1))
            return next(each for each in names if each not in taken)
        if len(name) > _LONGEST_NAME or not name.isprintable() or "://" in name:
            raise InputError(
                f"A calendar's name is up to {_LONGEST_NAME} characters, and no address"
            )
        return name

    def _check_room_for(self, new: Subscription) -> None:
        for each in self.all():
            if each.address == new.address:
                raise InputError(f"That calendar is followed already, as {each.name}")
            if each.name.casefold() == new.name.casefold():
                raise InputError(f"A calendar is called {each.name} already")
        if len(self.all()) >= _MOST:
            raise InputError(f"A hub follows up to {_MOST} calendars")

    def _update(self, new: Subscription) -> Subscription:
        with self._memory.transaction():
            self._save([new if each.id == new.id else each for each in self.all()])
        return new

    def _save(self, subscriptions: list[Subscription]) -> None:
        self._memory.state.set(SUBSCRIPTIONS, _STORED.dump_json(subscriptions).decode())

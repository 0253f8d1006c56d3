"""Where a hub sends notifications and when, and what it has sent.

It all rests in the encrypted store, and never syncs. It holds no word of a memory.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from pydantic import TypeAdapter

from lapel import InputError, Memory, NotFoundError
from lapel.memory.ledger.notifications import ADDRESS, PREFIX, SENT
from lapel.types.records import new_id
from lapel_edge.notifications.messages import Message, Messages
from lapel_edge.notifications.schedule import Schedule

NOT_TAKEN = "the message was not taken: check the address, its password and the network"
_SCHEDULE, _BEGAN = f"{PREFIX}schedule", f"{PREFIX}began"
_LONGEST_NAME, _MOST = 60, 10
_LEAST_KEPT, _KEPT_FOR = 300, timedelta(days=30)
_AHEAD = timedelta(minutes=10)
_TEST = "Your hub can reach you here. This test holds none of your memories."


@dataclass(frozen=True, slots=True)
class Address:
    id: str
    name: str
    service: str
    """All that is shown of `url`: any part of one, even its host, may be the secret."""
    url: str = field(repr=False)
    added: datetime
    last_sent: datetime | None = None
    problem: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "service": self.service,
            "last_sent": self.last_sent and self.last_sent.isoformat(),
            "problem": self.problem,
        }


_ADDRESS_JSON = TypeAdapter(Address)
_SCHEDULE_JSON = TypeAdapter(Schedule)
_TIMES_JSON = TypeAdapter(dict[str, datetime])
_KINDS = [each.name for each in fields(Schedule)]


class Notifications:
    """It imports `services` only when it needs Apprise, which most hubs never load."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._state = memory.state

    def addresses(self) -> list[Address]:
        found = map(_ADDRESS_JSON.validate_json, self._state.under(ADDRESS).values())
        return sorted(found, key=lambda each: each.name.casefold())

    def named(self, name: str) -> Address:
        for each in self.addresses():
            if each.name.casefold() == name.casefold():
                return each
        raise NotFoundError("No address has that name: `lapel notify list` has them")

    def add(self, url: str, name: str = "", *, may_read_files: bool = True) -> Address:
        from lapel_edge.notifications import services

        url = url.strip()
        if not may_read_files and services.names_a_file(url):
            raise InputError("Add an address that names a file with `lapel notify add`, on the hub")
        service = services.service_name(url)
        with self._memory.transaction():
            new = Address(new_id(), self._new_name(name, service), service, url, self._memory.now())
            self._check_room_for(new)
            self._save(new)
        self._memory.keep_ledger()
        return new

    def remove(self, name: str) -> None:
        with self._memory.transaction():
            id = self.named(name).id
            self._state.erase(ADDRESS + id)
            self._state.drop(SENT + id)
        self._memory.catch_up()
        self._memory.keep_ledger()

    def schedule(self) -> Schedule:
        return _SCHEDULE_JSON.validate_json(self._state.get(_SCHEDULE) or "{}")

    def reschedule(self, **typed: str | None) -> Schedule:
        """A kind that is switched on, or a week that ends on another day, has no arrears."""
        with self._memory.transaction():
            old = self.schedule()
            new = old.changed(**typed)
            begun = [kind for kind in _KINDS if getattr(old, kind) is None]
            begun += ["week"] * (old.week != new.week)
            self._set_began(self._began() | dict.fromkeys(begun, self._memory.now()))
            self._state.set(_SCHEDULE, _SCHEDULE_JSON.dump_json(new).decode())
        return new

    def preview(self) -> list[Message]:
        return Messages(self._memory, self.schedule()).preview()

    def test(self, address: Address) -> Address:
        """Send a test message. `problem` says if it failed."""
        return self.note(address, (), is_taken=self.send(address, Message((), "Lapel", _TEST)))

    def send(self, address: Address, message: Message) -> bool:
        from lapel_edge.notifications import services

        try:
            return services.send(address.url, message.title, message.body)
        except InputError:  # a later Apprise has dropped the service
            return False

    def has(self, address: Address) -> bool:
        return self._state.get(ADDRESS + address.id) is not None

    def since(self, address: Address) -> dict[str, datetime]:
        """When each kind began to be wanted there."""
        began = self._began()
        return {kind: max(address.added, began.get(kind, address.added)) for kind in _KINDS}

    def sent(self, address: Address) -> dict[str, float]:
        found: dict[str, float] = json.loads(self._state.get(SENT + address.id) or "{}")
        return found

    def note(self, address: Address, keys: Iterable[str], *, is_taken: bool) -> Address:
        """Record how a try went, unless the address was removed meanwhile."""
        now = self._memory.now()
        new = replace(address, last_sent=now, problem=None)
        with self._memory.transaction():
            if stored := self._state.get(ADDRESS + address.id):
                old = _ADDRESS_JSON.validate_json(stored)
                if is_taken:
                    self._set_sent(old, self.sent(old) | dict.fromkeys(keys, now.timestamp()))
                else:
                    new = replace(old, problem=NOT_TAKEN)
                if new != old:
                    self._save(new)
        self._memory.keep_ledger()
        return new

    def drop_future_times(self) -> None:
        """Undo what a clock that ran ahead has dated. Call it only when the clock is right."""
        now = self._memory.now()
        limit = now + _AHEAD
        with self._memory.transaction():
            if any(at > limit for at in self._began().values()):
                self._set_began({kind: min(at, now) for kind, at in self._began().items()})
            for each in self.addresses():
                if each.added > limit:
                    self._save(replace(each, added=now))
                sent = self.sent(each)
                past = {key: at for key, at in sent.items() if at <= limit.timestamp()}
                if past != sent:
                    self._set_sent(each, past)

    def _set_sent(self, address: Address, sent: dict[str, float]) -> None:
        """Age alone drops nothing, or a clock that ran ahead would have old messages sent again."""
        oldest = (self._memory.now() - _KEPT_FOR).timestamp()
        latest = set(sorted(sent, key=sent.__getitem__)[-_LEAST_KEPT:])
        kept = {key: at for key, at in sent.items() if key in latest or at > oldest}
        self._state.set(SENT + address.id, json.dumps(kept))

    def _began(self) -> dict[str, datetime]:
        return _TIMES_JSON.validate_json(self._state.get(_BEGAN) or "{}")

    def _set_began(self, began: dict[str, datetime]) -> None:
        self._state.set(_BEGAN, _TIMES_JSON.dump_json(began).decode())

    def _save(self, address: Address) -> None:
        self._state.set(ADDRESS + address.id, _ADDRESS_JSON.dump_json(address).decode())

    def _new_name(self, given: str, service: str) -> str:
        if not (name := " ".join(given.split())):
            taken = {each.name.casefold() for each in self.addresses()}
            names = (service if n == 1 else f"{service}-{n}" for n in count(1))
            return next(each for each in names if each.casefold() not in taken)
        if len(name) > _LONGEST_NAME or not name.isprintable() or "://" in name:
            raise InputError(f"A name is up to {_LONGEST_NAME} characters, and no address")
        return name

    def _check_room_for(self, new: Address) -> None:
        present = self.addresses()
        for each in present:
            if each.url == new.url:
                raise InputError(f"That address is there already, as {each.name}")
            if each.name.casefold() == new.name.casefold():
                raise InputError(f"An address is called {each.name} already")
        if len(present) >= _MOST:
            raise InputError(f"A hub sends to up to {_MOST} addresses")

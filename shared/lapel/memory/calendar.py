"""`memory.calendar`: taking calendars in, and matching their events to conversations."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from pydantic import BaseModel

from lapel.memory.erasures import Erasures
from lapel.store import Store
from lapel.store.calendar import SUBSCRIPTIONS as SUBSCRIPTIONS
from lapel.store.calendar import likely_event
from lapel.types.calendar import CalendarEntry, Event
from lapel.types.kinds import EventType
from lapel.types.records import WEARER_SCOPE, Record
from lapel.write.calendar import EventWriter, event_key
from lapel.write.writer import Writer

_SOURCES = "calendar/source/"


@dataclass(frozen=True, slots=True)
class CalendarSource:
    """Where a calendar came from. Only keyed digests of these are kept."""

    location: str
    """A file's path, or a subscription's id."""
    name: str = ""
    """What the calendar calls itself, by which it is known when it is saved under another path."""
    is_whole: bool = True
    """An invitation is not: it says nothing of the events that it does not have."""
    is_subscribed: bool = False


@dataclass(frozen=True, slots=True)
class CalendarChanges:
    counts: Counter[str]
    """How many events were "new", "known", "changed", "removed" and "forgotten"."""
    added: list[Record]


class _Reading(BaseModel):
    """What one calendar held when it was last read."""

    name: str = ""
    keys: set[str] = set()


class Calendar:
    def __init__(
        self,
        store: Store,
        zone: tzinfo,
        writer: Callable[[], Writer],
        erasures: Erasures,
        catch_up: Callable[[], None],
    ) -> None:
        """`writer` raises on a replica."""
        self._store = store
        self._zone = zone
        self._writer = writer
        self._erasures = erasures
        self._catch_up = catch_up

    def likely(self, record: Record) -> Event | None:
        """The event that a conversation probably was, given its summary. None for other records."""
        if record.event_type is not EventType.CONVERSATION or record.scope != WEARER_SCOPE:
            return None
        return likely_event(self._store, record.at, record.until, self._zone)

    def take(
        self,
        source: CalendarSource,
        entries: Sequence[CalendarEntry],
        stopping: Callable[[], bool] = lambda: False,
    ) -> CalendarChanges:
        """Add and update its events, and remove those that it had and no calendar has now."""
        writer, digest = self._events(source.is_subscribed), self._writer().drafter.digest
        location = digest(source.location)
        now = _Reading(name=source.name and digest(source.name), keys=set(map(event_key, entries)))
        earlier = self._earlier(source, location, now)
        had = set[str]().union(*(each.keys for each in earlier.values()))
        if source.is_whole:  # first, so that a later reading can remove what a broken one added
            with self._store.transaction():
                for other in earlier.keys() - {location}:
                    self._store.drop_meta(_SOURCES + other)
                self._keep(location, _Reading(name=now.name, keys=had | now.keys))
        writer.write(entries, stopping)
        if source.is_whole and not stopping():
            unread = {event_key(each) for each in entries if each.is_unread}
            self._settle(writer, location, now, had, unread)
        self._catch_up()
        return CalendarChanges(writer.counts, self._store.get_all(writer.added))

    def drop(self, location: str) -> int:
        """End a subscription, and remove the events that only it has. Returns how many."""
        writer, digest = self._events(), self._writer().drafter.digest(location)
        self._settle(writer, digest, _Reading(), self._readings().get(digest, _Reading()).keys)
        self._store.add_tombstones([location])  # by which a restore knows that it was removed
        self._store.note_erased_words()  # its address too, which the caller has just dropped
        self._catch_up()
        return writer.counts["removed"]

    def _earlier(self, source: CalendarSource, location: str, now: _Reading) -> dict[str, _Reading]:
        """The readings that this one follows.

        A file's path or name alone does not tell: every download may be `invite.ics`, and Outlook
        calls each calendar "Calendar". It takes both, or one and a shared event.
        """

        def is_followed(at: str, old: _Reading) -> bool:
            same_name = bool(now.name) and old.name == now.name
            if at != location:
                return same_name and bool(old.keys & now.keys)
            return source.is_subscribed or same_name or not now.keys or bool(old.keys & now.keys)

        return {at: old for at, old in self._readings().items() if is_followed(at, old)}

    def _settle(
        self,
        writer: EventWriter,
        location: str,
        now: _Reading,
        had: set[str],
        unread: Collection[str] = (),
    ) -> None:
        others = (each.keys for at, each in self._readings().items() if at != location)
        writer.remove(had.difference(now.keys, *others), unread)
        self._keep(location, now)

    def _keep(self, location: str, reading: _Reading) -> None:
        if not reading.keys:
            self._store.drop_meta(_SOURCES + location)
        elif self._readings().get(location) != reading:
            self._store.set_meta(_SOURCES + location, reading.model_dump_json())

    def _readings(self) -> dict[str, _Reading]:
        stored = self._store.meta_by_prefix(_SOURCES)
        return {at: _Reading.model_validate_json(text) for at, text in stored.items()}

    def _events(self, is_latest: bool = False) -> EventWriter:
        writer = self._writer()
        return EventWriter(
            self._store,
            writer.gate,
            writer.drafter,
            self._erasures.erase_event,
            is_latest=is_latest,
        )

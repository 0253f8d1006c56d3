"""Brings the stored events into line with a calendar, and keeps forgotten ones forgotten.

An event's id comes from its UID, so every hub gives it the same one. An erased id is never used
again. So when the calendar itself rewords or removes an event, a second tombstone marks that id as
superseded, and the event may come back under the next. An erased id without the mark was forgotten.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo

from lapel.privacy.appointments import is_health_appointment
from lapel.privacy.drafts import Draft, Drafter, checked_text
from lapel.privacy.gate import Gate
from lapel.privacy.redaction import BLANK, EDITED, Redactor
from lapel.store import Store
from lapel.store.calendar import EVENTS, event_records
from lapel.store.history import Cause
from lapel.store.intervals import FOREVER, IntervalKind
from lapel.store.rows import EPOCH
from lapel.types.calendar import CalendarEntry, schedule_of, with_times
from lapel.types.inputs import Origin
from lapel.types.kinds import Episode, EventType, Kind, Occurrence, Schedule
from lapel.types.records import Author, Operation, Record

_READ = "calendar/event/"
"""In `meta`, by key: the revision that was last read, and a keyed digest of its words."""
_BATCH = 25
_PRIVATE = Cause(Operation.UPDATE, "its calendar has made it private")


def event_key(entry: CalendarEntry) -> str:
    series = _hashed(entry.uid)
    return series if entry.replaces is None else _hashed(series, entry.replaces)


class EventWriter:
    """Make one for each reading of a calendar."""

    def __init__(
        self,
        store: Store,
        gate: Gate,
        drafter: Drafter,
        erase: Callable[[str], object],
        *,
        is_latest: bool = False,
    ) -> None:
        """A calendar that `is_latest` was just fetched. A file may be older than what is stored."""
        self._is_latest = is_latest
        self._store, self._gate, self._drafter, self._erase = store, gate, drafter, erase
        self._zone: tzinfo = drafter.settings.zone
        self._ids = {schedule_of(each).key: each.id for each in store.select(EVENTS)}
        self._forgotten = store.intervals.within(IntervalKind.FORGOTTEN, EPOCH, FOREVER)
        self.counts: Counter[str] = Counter()
        """How many events were new, known, changed, removed and forgotten."""
        self.added: list[str] = []

    def write(self, entries: Sequence[CalendarEntry], stopping: Callable[[], bool]) -> None:
        """Series come first, since their exceptions follow them in privacy and erasure."""
        for are_series in (True, False):
            part = [each for each in entries if (each.replaces is None) == are_series]
            part = [each for each in part if not each.is_unread]
            for start in range(0, len(part), _BATCH):
                with self._gate.lock:
                    if stopping():
                        return
                    self._write(part[start : start + _BATCH])

    def remove(self, keys: Iterable[str], spared_series: Collection[str] = ()) -> None:
        with self._gate.lock, self._store.transaction():
            for key in keys:
                held = self._held(key)
                if held and schedule_of(held).series in spared_series:
                    continue
                if held:
                    self._supersede(key, held)
                    self.counts["removed"] += 1
                self._store.drop_meta(_READ + key)

    def _write(self, entries: Sequence[CalendarEntry]) -> None:
        with self._store.transaction():
            new = [(each, draft) for each in entries if (draft := self._follow(each))]
            earlier = [self._held(event_key(entry)) for entry, _ in new]

        def replace_earlier() -> None:
            for (entry, draft), held in zip(new, earlier, strict=True):
                self.counts["changed" if held else "new"] += 1
                if held and not self._store.get(held.id):  # it was forgotten while the gate ran
                    self._erase(draft.record.id)
                elif held:
                    self._supersede(event_key(entry), held)
                self._note_read(entry)

        if new:
            self.added += self._gate.admit_events([draft for _, draft in new], replace_earlier)
            self._ids |= {event_key(entry): draft.record.id for entry, draft in new}

    def _follow(self, entry: CalendarEntry) -> Draft | None:
        """Applies all but new words, which it returns for the gate."""
        key, held = event_key(entry), self._held(event_key(entry))
        revision, _, words = (self._store.meta(_READ + key) or "0").partition(" ")
        if self._is_forgotten(key) or self._is_forgotten(_hashed(entry.uid)):
            self.counts["forgotten"] += 1
            return None
        if entry.revision < int(revision) and not self._is_latest:
            self.counts["known"] += 1
            return None
        self._make_way_for(entry)
        if not (times := self._unforgotten(key, entry.times)):
            if held:
                self._supersede(key, held)
                self.counts["removed"] += 1
            self._note_read(entry)
            return None
        series = "" if entry.replaces is None else _hashed(entry.uid)
        schedule = Schedule(key, times, entry.all_day, series)
        is_reworded = words not in ("", self._words(entry))
        if held is None or (is_reworded and not self._is_the_users(held)):
            return self._draft(entry, schedule, held)
        self._update(held, entry, schedule)
        return None

    def _update(self, held: Record, entry: CalendarEntry, schedule: Schedule) -> None:
        moved = with_times(held, schedule, self._zone)
        is_moved = schedule_of(moved) != schedule_of(held)
        if is_moved:
            self._store.put(moved)
        was_read = self._store.meta(_READ + schedule.key) or ""
        is_withdrawn = entry.private and not held.private and not was_read.endswith("!")
        if is_withdrawn:
            Redactor(self._store).withdraw(held.id, _PRIVATE)
        self._note_read(entry)
        self.counts["changed" if is_moved or is_withdrawn else "known"] += 1

    def _draft(self, entry: CalendarEntry, schedule: Schedule, held: Record | None) -> Draft:
        text, id = checked_text(entry.text), self._current_id(schedule.key)
        relatives = filter(None, (held, self._held(schedule.series)))
        was_private = self._store.is_erased(_hashed(schedule.key, "private"))
        private = entry.private or was_private or any(each.private for each in relatives)
        record = Record(
            id=_hashed(id, "next") if held else id,
            kind=Kind.EPISODIC,
            text=text,
            fields=Episode(EventType.EVENT),
            at=EPOCH,
            private=private or is_health_appointment(text),
            author=Author.USER,
        )
        return Draft(with_times(record, schedule, self._zone), Origin.TYPED)

    def _make_way_for(self, entry: CalendarEntry) -> None:
        """An invitation may move or cancel one occurrence, and not restate its series."""
        series = self._held(_hashed(entry.uid)) if entry.replaces is not None else None
        if series is None:
            return
        schedule = schedule_of(series)
        times = tuple(each for each in schedule.times if each[0] != entry.replaces)
        if not times:
            self._supersede(schedule.key, series)
        elif times != schedule.times:
            self._store.put(with_times(series, replace(schedule, times=times), self._zone))

    def _supersede(self, key: str, held: Record) -> None:
        mark = _hashed(self._current_id(key), "superseded")
        self._erase(held.id)
        if held.private:
            self._store.add_tombstones([mark, _hashed(key, "private")])
        else:
            self._store.remove(mark)  # which, unlike a plain tombstone, reaches the other hubs

    def _held(self, key: str) -> Record | None:
        """`make_not_private` may have given it an id that does not follow from its key."""
        found = self._store.get(self._ids[key]) if key in self._ids else None
        return found or (self._store.get(self._current_id(key)) if key else None)

    def _current_id(self, key: str) -> str:
        id = key
        while self._store.is_erased(_hashed(id, "superseded")):
            id = _hashed(id, "next")
        return id

    def _is_forgotten(self, key: str) -> bool:
        """That includes one which is hidden, while a request to forget it waits for an answer."""
        return self._held(key) is None and self._store.has_known(self._current_id(key))

    def _unforgotten(self, key: str, times: Sequence[Occurrence]) -> tuple[Occurrence, ...]:
        erased = self._store.erased_among(_hashed(key, "at", start) for start, _ in times)
        spans = [(each.since.timestamp(), each.until.timestamp()) for each in self._forgotten]
        return tuple(
            (start, end)
            for start, end in times
            if _hashed(key, "at", start) not in erased
            and not any(since <= start < until for since, until in spans)
        )

    def _is_the_users(self, held: Record) -> bool:
        """Whether new words would undo an edit, or bring back a name that was forgotten."""
        steps = self._store.history.of(held)
        return BLANK in held.text or any(step.reason == EDITED.reason for step in steps)

    def _words(self, entry: CalendarEntry) -> str:
        return self._drafter.digest(checked_text(entry.text)) + "!" * entry.private

    def _note_read(self, entry: CalendarEntry) -> None:
        name, value = _READ + event_key(entry), f"{entry.revision} {self._words(entry)}"
        if self._store.meta(name) != value:
            self._store.set_meta(name, value)


def exceptions_to(store: Store, record: Record) -> list[Record]:
    """The occurrences of a series that were moved or reworded, and so are records of their own."""
    if record.event_type is not EventType.EVENT:
        return []
    key = schedule_of(record).key
    return [each for each in store.select(EVENTS) if schedule_of(each).series == key]


def forget_times(
    store: Store, redactor: Redactor, since: datetime | None, until: datetime | None
) -> None:
    """Erase the occurrences that start in that time. With no end given, those to come stay."""
    since, until = since or EPOCH.replace(year=1900), until or store.clock()
    for record in event_records(store, since, until):
        schedule = schedule_of(record)
        going = {e for e in schedule.times if since.timestamp() <= e[0] < until.timestamp()}
        if going == set(schedule.times):
            redactor.erase(record.id)
        elif going:
            store.add_tombstones(_hashed(schedule.key, "at", start) for start, _ in going)
            left = replace(schedule, times=tuple(set(schedule.times) - going))
            redactor.rewritten.append(store.put(with_times(record, left, record.at.tzinfo)))


def _hashed(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8, person=b"calendar").hexdigest()

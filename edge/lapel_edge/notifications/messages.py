"""What is due, and its words. All of it is read from the public view, just before it is sent.

No title has a word of a memory, since some services put titles in headers or markup unescaped.
"""

import json
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from itertools import islice

from lapel import InputError, Memory, NotFoundError, Record
from lapel.memory import Selection
from lapel.memory.public_view import public_memory
from lapel.recall.answers.record.events import event_line
from lapel.recall.answers.record.periods import day_name
from lapel.recall.answers.record.wording import counted
from lapel.recall.brief import Brief
from lapel.types.calendar import Event
from lapel.types.display import readable, shown
from lapel.types.inputs import ME, after
from lapel.types.kinds import EventType
from lapel_edge.notifications.schedule import WEEKDAYS, Schedule

_DAY, _WEEK = timedelta(days=1), timedelta(days=7)
_LATEST = _WEEK
"""How late a digest or a reminder is still sent."""
_AFTER_SAYING = timedelta(hours=1)
"""No reminder comes sooner after its to-do was said."""
_PAUSE, _LONGEST_WAIT = timedelta(minutes=2), timedelta(minutes=30)
_MOST_LOOKED_UP, _MOST_PEOPLE, _MOST_EACH, _LONGEST_LINE = 30, 5, 3, 300
_MOST_BYTES, _MOST_JSON = 3900, 7500  # ntfy makes an attachment of anything longer
_MORE = "… The rest is on your hub."
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]")


@dataclass(frozen=True, slots=True)
class Message:
    keys: tuple[str, ...]
    """What it settles. They are made of ids and dates, so they outlast a change of the hour."""
    title: str
    body: str = field(repr=False)
    """Empty for the digest of a time in which nothing was remembered."""

    def to_json(self) -> dict[str, str]:
        return {"title": self.title, "body": self.body}


class Messages:
    def __init__(self, memory: Memory, schedule: Schedule) -> None:
        memory.catch_up()  # the gate may have yet to find that something is private
        self._memory = public_memory(memory)
        self._schedule = schedule
        self._now = memory.now().astimezone(memory.zone)

    def due(self, since: Mapping[str, datetime], settled: Container[str]) -> Iterator[Message]:
        """The most urgent first. `since` says when each kind began to be wanted."""
        schedule, now = self._schedule, self._now
        if schedule.brief:
            until = after(now, 60 * schedule.brief + 1)
            for event in self._events(until):
                if event.start >= since["brief"] and _event_key(event) not in settled:
                    yield self._brief(event)
        if schedule.reminders:
            first = max(since["reminders"], now - _LATEST).astimezone(now.tzinfo).date()
            to_dos = self._reminded(schedule.reminders, first)
            yield from self._reminders([e for e in to_dos if _to_do_key(e) not in settled])
        for kind, day, at in self._digest_times():
            is_wanted = at >= since[kind] and f"{kind}/{day}" not in settled
            if is_wanted and (now - at > _LONGEST_WAIT or not self._is_talking()):
                yield self._digest(kind, day)

    def preview(self) -> list[Message]:
        """The next of each kind that is on, as it stands now."""
        schedule, today = self._schedule, self._now.date()
        found = [self._digest(k, today) for k in ("digest", "week") if getattr(schedule, k)]
        if schedule.reminders:
            coming = [each for each in self._to_dos() if each.due >= today]
            first = [each for each in coming if each.due == coming[0].due]
            found += self._reminders(first, on=first[0].due) if first else []
        if schedule.brief:
            found += map(self._brief, self._events(self._now + 2 * _WEEK)[:1])
        return [each for each in found if each.body]

    def _at(self, day: date, hour: time) -> datetime:
        """An hour that summer time skips becomes the next one. A repeated hour is its first."""
        moment = datetime.combine(day, hour, self._now.tzinfo).timestamp()
        return datetime.fromtimestamp(moment, self._now.tzinfo)

    def _has_come(self, moment: datetime) -> bool:
        return moment.timestamp() <= self._now.timestamp()

    def _is_talking(self) -> bool:
        """The next turns may yet show that the last ones were private."""
        now = self._now
        recent = Selection(event_type=EventType.UTTERANCE, since=now - _PAUSE, until=now + _PAUSE)
        return bool(self._memory.page(recent, 1).items)

    def _digest_times(self) -> Iterator[tuple[str, date, datetime]]:
        """Each one's kind, last day and time. One that is sent before noon is of the day before."""
        schedule, hour = self._schedule, self._schedule.digest_hour
        for back in range(_LATEST.days, -1, -1):
            sent_on = self._now.date() - back * _DAY
            day, at = sent_on - _DAY * (hour.hour < 12), self._at(sent_on, hour)
            if schedule.digest and self._has_come(at):
                yield "digest", day, at
            if schedule.week == WEEKDAYS[sent_on.weekday()] and self._has_come(at):
                yield "week", day, at

    def _digest(self, kind: str, day: date) -> Message:
        week, name = kind == "week", day_name(day, self._now)
        since = self._at(day - (_WEEK - _DAY) * week, time())
        span = Selection(since=since, until=self._at(day + _DAY, time()))
        has_any = self._memory.page(span, 1).items
        text = self._memory.digest(day, week=week, private=False).text if has_any else ""
        title = f"Your week, to {name}" if week else f"Your day: {name}"
        return Message((f"{kind}/{day}",), title, _body(text.splitlines()[1:]))  # less its title

    def _to_dos(self) -> list[Record]:
        return [each for each in self._memory.commitments(owner=ME) if each.due]

    def _reminded(self, hour: time, first: date) -> Iterator[Record]:
        for each in self._to_dos():
            is_due = first <= each.due <= self._now.date()
            if is_due and self._has_come(max(self._at(each.due, hour), each.at + _AFTER_SAYING)):
                yield each

    def _reminders(self, to_dos: Sequence[Record], on: date | None = None) -> Iterator[Message]:
        """As few messages as hold them all."""
        today, rest = on or self._now.date(), list(to_dos)
        while rest:
            lines = _fitting([self._to_do_line(each, today) for each in rest])
            told, rest = rest[: len(lines)], rest[len(lines) :]
            when = "today" if today == self._now.date() else f"on {day_name(today, self._now)}"
            is_late = any(each.due != today for each in told)
            title = f"{counted(len(told), 'to-do')} due{'' if is_late else f' {when}'}"
            yield Message(tuple(map(_to_do_key, told)), title, "\n".join(lines))

    def _to_do_line(self, to_do: Record, today: date | None = None, lead: str = "") -> str:
        is_dated = to_do.due and to_do.due != today
        due = " (its day is a guess)" * to_do.due_guessed
        if is_dated:
            due = f" (due {day_name(to_do.due, self._now)}{', a guess' * to_do.due_guessed})"
        return f"• {lead}{_line(shown(to_do))}{due}"

    def _events(self, until: datetime) -> list[Event]:
        return [each for each in self._memory.events(self._now, until) if not each.all_day]

    def _brief(self, event: Event) -> Message:
        lines = [_line(event_line(event, self._now, day=self._now.date()))]
        known = (said for each in self._invited(event) if (said := self._about(*each)))
        for person in islice(known, _MOST_PEOPLE):
            lines += ["", *person]
        verb = "Began" if self._has_come(event.start) else "Coming up"
        return Message((_event_key(event),), f"{verb} at {event.start:%H:%M}", _body(lines))

    def _invited(self, event: Event) -> Iterator[tuple[str, Brief]]:
        """A calendar has full names, and talk often only the first: that match is a guess."""
        firsts = [name.partition(" ")[0] for name in event.people]
        for name, first in zip(event.people[:_MOST_LOOKED_UP], firsts, strict=False):
            if brief := self._known(name):
                yield name, brief
            elif firsts.count(first) == 1 and (brief := self._known(first)):
                has_surname = any(" " in e for e in (brief.person.name, *brief.person.aliases))
                if not has_surname:
                    yield f"{first} (perhaps {name})", brief

    def _known(self, name: str) -> Brief | None:
        try:
            return self._memory.brief(name)
        except (NotFoundError, InputError):  # a stranger, or a name that several people have
            return None

    def _about(self, name: str, brief: Brief) -> list[str]:
        lines = [
            self._to_do_line(e, lead="They owe: ") for e in brief.their_commitments[:_MOST_EACH]
        ]
        lines += [self._to_do_line(e, lead="You owe: ") for e in brief.my_commitments[:_MOST_EACH]]
        lines += [f"• Decided: {_line(shown(each))}" for each in brief.decisions[:_MOST_EACH]]
        lines += [f"• {_line(shown(each))}" for each in brief.facts[:_MOST_EACH]]
        if brief.last_met:
            topic = brief.conversations[0].title
            met = f"• Last met on {day_name(brief.last_met.date(), self._now)}"
            lines.insert(0, met + (f": {_line(readable(topic))}" if topic else ""))
        return [_line(name), *lines] if lines else []


def _to_do_key(to_do: Record) -> str:
    return f"reminder/{to_do.id}/{to_do.due}"


def _event_key(event: Event) -> str:
    return f"brief/{event.record.id}/{event.start.timestamp():.0f}"


def _line(text: str) -> str:
    return _cut(" ".join(text.split()))


def _cut(line: str) -> str:
    line = _CONTROLS.sub(" ", line)
    return line if len(line) <= _LONGEST_LINE else line[: _LONGEST_LINE - 1] + "…"


def _fitting(lines: Sequence[str]) -> list[str]:
    """The first lines, as many as one message holds."""
    size = escaped = 0
    for count, line in enumerate(lines):
        size += len(line.encode()) + 1
        escaped += len(json.dumps(line))
        if count and (size > _MOST_BYTES or escaped > _MOST_JSON):
            return list(lines[:count])
    return list(lines)


def _body(lines: Sequence[str]) -> str:
    kept = _fitting([_cut(each) for each in lines])
    return "\n".join([*kept, *[_MORE] * (len(kept) < len(lines))]).strip()

"""Stores the events of an ICS file."""

from collections import Counter
from collections.abc import Sequence

from lapel import Memory
from lapel.memory.calendar import CalendarSource
from lapel_edge.calendars.ics import read_calendar
from lapel_edge.importers.items import ImportedCalendar
from lapel_edge.ingest.outcome import ItemCounts, Outcome


def take_calendar(
    memory: Memory, item: ImportedCalendar, me: Sequence[str], outcome: Outcome, counts: ItemCounts
) -> None:
    names = {*me, *memory.privacy.wearer_names()}
    calendar = read_calendar(item.data, memory.zone, memory.now(), names)
    location = ascii((str(outcome.path.resolve()), item.member))
    source = CalendarSource(location, calendar.name, calendar.is_whole)
    changes = memory.calendar.take(source, calendar.entries)
    outcome.add(changes.added)
    done = changes.counts
    counts.new += Counter(event=done["new"])
    counts.known += Counter(event=done["known"])
    counts.changed += Counter({"event": done["changed"], "removed event": done["removed"]})
    counts.skipped += Counter({"forgotten event": done["forgotten"]})
    called_off = sum(not (each.times or each.is_unread) for each in calendar.entries)
    counts.skipped += Counter({"cancelled or declined event": called_off})
    for problem in calendar.problems:
        counts.fault(problem)

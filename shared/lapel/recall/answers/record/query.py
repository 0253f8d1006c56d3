"""A question about the record, with its people and its period resolved against one store."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from lapel.recall.answers.record.periods import Period, UnclearTimeError, period_in
from lapel.recall.answers.record.router import Intent, slots_for
from lapel.recall.answers.record.slots import Slots
from lapel.store import Selection, Store
from lapel.store.people import Directory, Identity
from lapel.text.dates import Prefer
from lapel.types.records import Answer, Hit, Record

_MOST_SOURCES = 20
_PAST = ("did", "was", "were", "had", "from", "came", "promised", "made", "agreed", "committed")
_UNSUPPORTED = ("why", "not", "without", "except", "or", "nor", "than", "if")
_SOMEONE = ("he", "she", "him", "her", "his")


@dataclass(frozen=True, slots=True)
class Query:
    store: Store
    within: Selection
    now: datetime
    intent: Intent
    slots: Slots
    period: Period | None
    directory: Directory
    people: dict[Identity, str]
    """Each with the words by which the question refers to them."""

    def during(self, period: Period | None, earlier: timedelta = timedelta()) -> Selection:
        """The part of `within` that is in the period, or up to `earlier` before it."""
        if period is None:
            return self.within
        starts = self.within.since, period.since and period.since - earlier
        ends = self.within.until, period.until
        since, until = (
            max(filter(None, starts), default=None),
            min(filter(None, ends), default=None),
        )
        return replace(self.within, since=since, until=until)

    def rows(self, numbers: Iterable[int]) -> list[Record]:
        return list(self.store.numbered(numbers, self.within).values())

    def answer(self, text: str, records: Iterable[Record], *, found: bool = True) -> Answer:
        """If any of the records is private, a private one is cited, so that no LLM gets it."""
        cited = list({each.id: each for each in (*records, *self._introductions())}.values())
        private = [each for each in cited[_MOST_SOURCES:] if each.private]
        return Answer(found, text, [Hit.of(e, 1) for e in (*cited[:_MOST_SOURCES], *private[:1])])

    def _introductions(self) -> list[Record]:
        """The records which say that "my sister" is Ana."""
        places = [
            each.place
            for who, said in self.people.items()
            if said.casefold() not in who.name.casefold()
            for each in self.directory.possible_references(who)
            if each.reference.role
        ]
        return self.rows(each.n for each in self.store.listings.latest(places, 1))


def query_for(
    store: Store, intent: Intent, question: str, now: datetime, within: Selection
) -> Query | None:
    """None if a person or the time is unclear, or it is asked in a way that no query follows."""
    slots = slots_for(question, intent)
    is_of_a_stranger = slots.says(*_SOMEONE) and not (slots.people or slots.rest)
    if is_of_a_stranger or slots.says(*_UNSUPPORTED) or not any(map(str.isalpha, slots.words)):
        return None
    looks_back = not intent.is_of_tasks or slots.says(*_PAST)
    try:
        period = period_in(question, now, Prefer.PAST if looks_back else Prefer.FUTURE)
    except UnclearTimeError:
        return None
    directory = Directory.of(store)
    uncapitalised = [word for word in slots.rest if directory.matching(word.title())]
    people: dict[Identity, str] = {}
    for said in (*slots.people, *map(str.title, uncapitalised)):
        found = directory.matching(said)
        if len(found) != 1:
            return None
        people.setdefault(found[0], said)
    slots = replace(slots, rest=tuple(word for word in slots.rest if word not in uncapitalised))
    return Query(store, within, now, intent, slots, period, directory, people)

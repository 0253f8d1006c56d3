"""Restricts a question to the kinds, speaker and period that the caller chose."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from lapel.recall.answers.outcome import unknown
from lapel.recall.packs import PackSearcher
from lapel.recall.search import Searcher
from lapel.store import Selection
from lapel.types.kinds import EventType
from lapel.types.records import Answer, Hit, Record

_FILED = (EventType.DECISION, EventType.COMMITMENT)


@dataclass(frozen=True, slots=True)
class FilteredSearch:
    part: Selection
    search_all: Callable[..., list[Hit]]
    """`Memory.search`."""
    searcher: Searcher
    pack_searcher: PackSearcher | None = None

    def search(
        self,
        query: str,
        k: int = 10,
        kinds: str | Iterable[str] | None = None,
        now: datetime | None = None,
        *,
        private: bool = True,
        packs: bool = False,
    ) -> list[Hit]:
        """By default, the memory's own records alone."""
        part = self.part
        return self.search_all(
            *(query, k, kinds or part.kinds, now),
            speaker=part.speaker,
            since=part.since,
            until=part.until,
            private=private and part.private,
            packs=packs,
        )

    def in_packs(self, query: str, k: int) -> list[Hit]:
        return self.pack_searcher.search(query, self.part, k) if self.pack_searcher else []

    def stretches(self, query: str, k: int, now: datetime) -> list[Hit]:
        return self.searcher.stretches(query, self.part, k, now)

    def filed(self, query: str, k: int, now: datetime) -> list[Hit]:
        """The best `k` decisions, and the best `k` to-dos."""
        sorts = (replace(self.part, event_type=each) for each in _FILED)
        return [hit for each in sorts for hit in self.searcher.filed(query, each, k, now)]

    def chain(self, query: str, first: Record, now: datetime) -> list[Hit]:
        return self.searcher.chain(query, self.part, first, now)

    def last_seen(self, thing: str, selection: Selection) -> list[Hit]:
        part = self.part
        within = replace(
            selection,
            kinds=part.kinds,
            speaker=part.speaker,
            since=max(filter(None, (selection.since, part.since)), default=None),
            until=min(filter(None, (selection.until, part.until)), default=None),
            private=part.private,
        )
        return self.searcher.last_seen(thing, within)

    def checked(self, answer: Answer) -> Answer:
        """Returns "I don't know" if none of the answer's sources passes the filter.

        Secrets and newer facts are looked up without a search, and so are not filtered.
        """
        inside = not answer.sources or any(map(self._holds, answer.sources))
        return answer if inside else unknown().answer

    def _holds(self, hit: Hit) -> bool:
        part = self.part
        spoke = part.speaker is None or hit.speaker.lower() == part.speaker.lower()
        return (
            spoke and (part.since or hit.at) <= hit.at and not (part.until and hit.at >= part.until)
        )

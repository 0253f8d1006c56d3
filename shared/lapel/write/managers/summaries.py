"""Extractive titles and summaries: a few of the parts' own words, with the spans they quote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lapel.privacy.redaction import Redactor, is_summary
from lapel.store import Selection, Store
from lapel.text.spans import PLACEHOLDER, opening, sentences
from lapel.text.stopwords import STOPWORDS
from lapel.types.kinds import EventType, Fields, Kind
from lapel.types.records import Record, Source

_QUOTES = 3
_QUOTE_LENGTH = 200
_TITLE_LENGTH = 60
_SUBSTANCE = 3  # keywords
_LEAD_IN = re.compile(
    r"^(?:(?:ok(?:ay)?|so|well|um+|uh+|oh|and|yeah|anyway|hey)[\s,]+)+", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d_]{3,20}")
_CHATTER = frozenset(
    """
    actually always anyway awesome cool definitely get glad going gonna good got great hello hey
    hmm know let like lot maybe mean nice okay one really right said sounds sure thank thanks thing
    things think today want way well wow yeah yes
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Quote:
    part: Record
    source: Source

    @property
    def text(self) -> str:
        return " ".join(self.part.text[self.source.start : self.source.end].split())


@dataclass(frozen=True, slots=True)
class SummarySubject:
    """A conversation or a document, as its summary may see it."""

    parts: list[Record]
    """Those that may sync, so that the summary may too; or all of them, if none may."""
    summaries: list[Record]

    @classmethod
    def load(cls, store: Store, id: str, scope: str) -> "SummarySubject":
        kinds = (Kind.EPISODIC, Kind.RESOURCE)
        records = store.select(Selection(conversation=id, kinds=kinds, scope=scope))
        parts = [r for r in records if not r.sources and r.event_type is not EventType.SIGHTING]
        public = [part for part in parts if not part.private]
        return cls(public or parts, [record for record in records if is_summary(record)])

    def quotes(self, store: Store) -> list[Quote]:
        """The openings of the parts that say most and are most typical, in their own order."""
        vectors = store.vectors.of(part.id for part in self.parts)
        centre = np.mean(list(vectors.values()), axis=0) if vectors else 0.0

        def worth(part: Record) -> float:
            typical = float(np.sum(vectors[part.id] * centre)) if part.id in vectors else 0.0
            return (0.2 + typical) * min(len(keywords(part.text)), 8)

        # The first part with substance tends to name the topic.
        opener = next((part for part in self.parts if _has_substance(part.text)), None)
        ranked = sorted(self.parts, key=lambda part: (part is opener, worth(part)), reverse=True)
        best = {part.id for part in ranked[:_QUOTES]}
        return [
            Quote(part, Source(part.id, *opening(part.text, _QUOTE_LENGTH)))
            for part in self.parts
            if part.id in best
        ]

    def keep(
        self, store: Store, kind: Kind, text: str, fields: Fields, quotes: Sequence[Quote]
    ) -> None:
        """Write the summary, in place of the one before. Summaries keep no history."""
        first = self.parts[0]
        new = Record(
            kind=kind,
            text=text,
            fields=fields,
            at=first.at,
            private=first.private,
            conversation=first.conversation,
            sources=tuple(quote.source for quote in quotes),
            scope=first.scope,
        )
        old = next((each for each in self.summaries if each.private == new.private), None)
        for other in self.summaries:
            if other is not old:
                Redactor(store).erase(other.id)
        if old is None:
            store.put(new)
        elif old.author is new.author and (old.text, old.fields, old.at) != (text, fields, new.at):
            store.put(replace(old, text=text, fields=fields, at=new.at, sources=new.sources))


def title(quotes: Sequence[Quote]) -> str:
    """The fullest sentence of the first quote that has substance, cut to a line."""
    text = next((q.text for q in quotes if _has_substance(q.text)), quotes[0].text)
    fullest = max((text[slice(*span)] for span in sentences(text)), key=lambda s: len(keywords(s)))
    whole = _LEAD_IN.sub("", fullest).rstrip(".。") or fullest
    line = whole if len(whole) <= _TITLE_LENGTH else whole[slice(*opening(whole, _TITLE_LENGTH))]
    return line[:1].upper() + line[1:].rstrip(",;:") + ("…" if line != whole else "")


def _has_substance(text: str) -> bool:
    return len(keywords(text)) >= _SUBSTANCE


def keywords(text: str) -> list[str]:
    words = _WORD.findall(PLACEHOLDER.sub(" ", text))
    return [w for w in words if w.lower() not in STOPWORDS and w.lower() not in _CHATTER]

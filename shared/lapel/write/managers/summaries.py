"""Titles and summaries of conversations and documents. By default they are quotations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from lapel.errors import ModelError
from lapel.privacy.redaction import Redactor, is_summary
from lapel.reasoning.local.terms import terms
from lapel.store import Selection, Store
from lapel.store.review import dismissed_in
from lapel.text.spans import PLACEHOLDER, opening, sentences
from lapel.text.stopwords import STOPWORDS
from lapel.types.generated import is_generated
from lapel.types.inputs import ME, UNKNOWN, readable_voices
from lapel.types.kinds import EventType, Fields, Kind
from lapel.types.records import Author, Record, Source
from lapel.types.vectors import Vector
from lapel.write.managers.citations import note_citations

_QUOTES = 3
_QUOTE_LENGTH = 200
_TITLE_LENGTH = 60
_SUBSTANCE = 3  # keywords
_OWNER = 3  # the words that a summary may add to a to-do, to say whose it is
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
class Summary:
    title: str
    """Used for a conversation. A document has its own."""
    text: str
    sources: tuple[Source, ...]
    """Every span that it draws on. Masking, privacy and erasure reach it through these."""
    author: Author = Author.LOCAL


class Summariser(Protocol):
    def summarise(self, parts: Sequence[Record], vectors: Mapping[str, Vector]) -> Summary:
        """`parts` are a conversation's turns or a document's passages; `vectors` are by id.

        It runs inside the transaction that files them, so it has to be quick.
        """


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

    @property
    def current(self) -> Record | None:
        """The summary that a new one would replace."""
        return next((s for s in self.summaries if s.private == self.parts[0].private), None)

    def summarised(self, store: Store, summariser: Summariser) -> Summary:
        summary = summariser.summarise(self.parts, store.vectors.of(part.id for part in self.parts))
        if not summary.sources:
            raise ModelError("A summary must cite its sources, or it could not be erased with them")
        return summary

    def keep(
        self,
        store: Store,
        kind: Kind,
        summary: Summary,
        fields: Fields,
        *,
        notes_citations: bool = False,
    ) -> None:
        """Write the summary, in place of the one before. Summaries keep no history."""
        text = summary.text
        first = self.parts[0]
        new = Record(
            kind=kind,
            text=text,
            fields=fields,
            at=first.at,
            private=first.private,
            conversation=first.conversation,
            sources=summary.sources,
            author=summary.author,
            scope=first.scope,
        )
        old = self.current
        for other in self.summaries:
            if other is not old:
                Redactor(store).erase(other.id)
        if old is None:
            renewed = new
        elif old.author is not Author.USER:
            renewed = replace(
                old, text=text, fields=fields, at=new.at, sources=new.sources, author=new.author
            )
        else:
            return
        renewed = less_dismissed(store, renewed)
        if renewed != old:
            store.put(renewed)
            if notes_citations and renewed.may_sync:
                note_citations(store, renewed.id, renewed.sources)


def less_dismissed(store: Store, summary: Record) -> Record:
    """A summary that a model wrote, without the sentences that restate a dismissed suggestion."""
    is_written = summary.event_type and is_generated(summary) and not summary.imported_text
    if not is_written or summary.author is Author.USER:
        return summary
    found = dismissed_in(store, summary.conversation)
    if not (dismissed := [terms(each.text) for each in found if each.private == summary.private]):
        return summary

    def is_dismissed(sentence: str) -> bool:
        words = terms(sentence)
        return any(each and each <= words and len(words - each) <= _OWNER for each in dismissed)

    every = [summary.text[start:end] for start, end in sentences(summary.text)]
    left = [each for each in every if not is_dismissed(each)]
    return summary if left == every else replace(summary, text=" ".join(left) or summary.title)


@dataclass(frozen=True, slots=True)
class Quote:
    part: Record
    source: Source

    @property
    def text(self) -> str:
        return " ".join(self.part.text[self.source.start : self.source.end].split())

    @property
    def attributed(self) -> str:
        who = {ME: "Me", UNKNOWN: "Someone"}.get(self.part.speaker, self.part.speaker)
        return f"{readable_voices(who)}: {self.text}"


class QuotingSummariser:
    def summarise(self, parts: Sequence[Record], vectors: Mapping[str, Vector]) -> Summary:
        quotes = _best_quotes(parts, vectors)
        sources = tuple(quote.source for quote in quotes)
        if parts[0].kind is Kind.RESOURCE:
            return Summary(parts[0].title, " ".join(quote.text for quote in quotes), sources)
        alone = len({part.speaker for part in parts}) == 1
        text = " ".join(quote.text if alone else quote.attributed for quote in quotes)
        return Summary(_title(quotes), text, sources)


def _best_quotes(parts: Sequence[Record], vectors: Mapping[str, Vector]) -> list[Quote]:
    """The openings of the parts that say most and are most typical, in their own order."""
    centre = np.mean(list(vectors.values()), axis=0) if vectors else 0.0

    def worth(part: Record) -> float:
        typical = float(np.sum(vectors[part.id] * centre)) if part.id in vectors else 0.0
        return (0.2 + typical) * min(len(keywords(part.text)), 8)

    # The first part with substance tends to name the topic.
    opener = next((part for part in parts if _has_substance(part.text)), None)
    ranked = sorted(parts, key=lambda part: (part is opener, worth(part)), reverse=True)
    best = {part.id for part in ranked[:_QUOTES]}
    return [
        Quote(part, Source(part.id, *opening(part.text, _QUOTE_LENGTH)))
        for part in parts
        if part.id in best
    ]


def _title(quotes: Sequence[Quote]) -> str:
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

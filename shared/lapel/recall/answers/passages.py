"""Turns the hits of a search into passages of about 100 words that a model can read.

A turn of real talk is a few words, and says little without those around it. Passages are cut
when a question is asked, so none is stored, and none can outlive an edit or an erasure.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from lapel.privacy.audiences import OWNER
from lapel.privacy.redaction import is_summary
from lapel.reasoning.local.terms import Terms
from lapel.reasoning.talk.tidy import talk_sentences
from lapel.recall.answers.prompts import Line
from lapel.recall.answers.questions import Question, content
from lapel.recall.staleness import Sentence, current_sentences, is_overruled
from lapel.store import Selection, Store
from lapel.store.graph import names_for
from lapel.store.turns import turns_around
from lapel.types.inputs import ASSISTANT
from lapel.types.kinds import EventType, Fact, Kind
from lapel.types.records import Hit, Record, Role
from lapel.types.sightings import labels_in
from lapel.write.managers.facts import latest

_WORDS = 100
_WHOLE = 190  # words, up to which a note or a passage of a document is not cut
_BEFORE = 0.4  # of the words around a hit
_CHARACTERS_AROUND, _TURNS_AROUND = 450, 16
_CORE = 20  # words to each side of a hit, within which another hit needs no passage of its own
_PER_RECORD = 2  # passages
_STATEMENT = 40  # words
_UNRANKED = 10
_HEADINGS: dict[EventType | None, str] = {
    EventType.DECISION: "We decided: ",
    EventType.COMMITMENT: "To do: ",
}
_PIECE = re.compile(r"\S.{0,450}(?!\S)|\S{450}", re.DOTALL)
_PRONOUN_FIRST = re.compile(r"(?:she|he|it)(?= )", re.IGNORECASE)


@dataclass(frozen=True)
class Passage:
    hit: Hit
    """The record that it was cut around."""
    sentences: tuple[Sentence, ...]
    rank: int = 0
    aliases: frozenset[str] = frozenset()
    """Other names for the subjects of its facts: "sister", for Emily."""
    is_chain: bool = False
    """Its sentences are from several notes, each of which leads on from the one before."""

    @property
    def own(self) -> list[Sentence]:
        """The sentences of the hit itself."""
        own = [each for each in self.sentences if self.hit.id in _origins(each.record)]
        return own or list(self.sentences)

    @property
    def lines(self) -> list[Line]:
        heading = _HEADINGS.get(self.hit.event_type, "")
        heading = (
            "Done: " if self.hit.event_type is EventType.COMMITMENT and self.hit.done else heading
        )
        return [Line(_label(each.record), heading + each.text) for each in self.sentences]

    @property
    def is_filed(self) -> bool:
        """Whether it is a decision or a to-do, rather than what was said."""
        return self.hit.event_type in _HEADINGS

    def is_sought_by(self, question: Question) -> bool:
        """Whether it is a decision or a to-do, and the question asks for one of those."""
        return question.seeks is not None and self.hit.event_type is question.seeks

    @property
    def is_a_statement(self) -> bool:
        return not self.is_talk and self.length < _STATEMENT

    @property
    def is_talk(self) -> bool:
        return len({each.record.speaker for each in self.sentences}) > 1

    @cached_property
    def length(self) -> int:
        return sum(map(_length, self.sentences))

    @cached_property
    def terms(self) -> Terms:
        """With those of its speakers, its title and its facts' subjects."""
        facts = (fact for sentence in self.sentences for fact in sentence.facts)
        named = (f"{fact.subject} {fact.alias} {fact.aspect}" for fact in facts)
        return content(" ".join([*map(" ".join, self.lines), *self.aliases, *named]))


def passages(
    store: Store, question: Question, hits: Sequence[Hit], within: Selection, *, english: bool
) -> list[Passage]:
    """In the hits' order. A hit in the middle of an earlier passage gets none of its own."""
    told = _source_turns(store, hits)
    around = _around(store, told, within)
    records = {each.id: each for turns in around.values() for each in turns}
    by_id = current_sentences(store, list(records.values()), OWNER)
    found: list[Passage] = []
    covered: set[tuple[str, str]] = set()
    for rank, hit in enumerate(told):
        said = [(turn, each) for turn in around[hit.id] for each in by_id[turn.id]]
        run, own = _readable(said, hit, english)
        for centre in _centres(question, run, own):
            if (hit.id, run[centre].text) not in covered:
                whole = len(own) == len(run) and sum(map(_length, run)) <= _WHOLE
                window = run if whole else _window(run, centre, _WORDS)
                core = window if whole else _window(run, centre, 2 * _CORE)
                covered |= {(each.record.id, each.text) for each in core}
                found.append(Passage(hit, tuple(window), rank, _aliases(store, window)))
    return found


def with_chain(found: Sequence[Passage], links: Sequence[Passage]) -> list[Passage]:
    """Joins the first passage to the statements that lead on from it."""
    chain = [found[0], *takewhile(lambda each: each.is_a_statement, links)]
    if len(chain) == 1:
        return list(found)
    sentences = tuple(dict.fromkeys(each for link in chain for each in link.sentences))
    joined = {link.hit.id for link in chain}
    others = (each for each in found if each.hit.id not in joined)
    return [replace(found[0], sentences=sentences, is_chain=True), *others]


def with_filed(store: Store, found: Sequence[Passage], filed: Sequence[Hit]) -> list[Passage]:
    """Adds a passage for each decision and to-do that was worded anew, and for each edit."""
    said = [sentence.text for each in found for sentence in each.sentences]
    siblings = store.dependents(*{source.id for hit in filed for source in hit.sources})
    ranks = {id: each.rank for each in found[::-1] for id in _origins(each.hit)}
    own = [
        Passage(
            hit,
            (Sentence(hit.text, hit, (hit,)),),
            min(ranks.get(id, _UNRANKED) for id in _origins(hit)),
        )
        for hit in filed
        if hit.text not in said and not is_overruled(hit, siblings)
    ]
    edited = {
        sentence.record.id: Passage(Hit.of(sentence.record, each.hit.score), (sentence,), each.rank)
        for each in found[::-1]
        for sentence in each.sentences
        if sentence.is_edited and len(each.sentences) > 1
    }
    return [*found[:1], *edited.values(), *own, *found[1:]]


def _around(store: Store, hits: Sequence[Hit], within: Selection) -> dict[str, list[Record]]:
    """Each hit by its id, among enough of the turns to each side.

    Private and public turns are kept apart, so that an answer is as private as what it cites.
    """
    numbers: dict[str, list[int]] = {}
    for hit in hits:
        if hit.event_type is EventType.UTTERANCE:
            rows = turns_around(store, hit, _TURNS_AROUND)
            for at in (at for at, (_, _, itself) in enumerate(rows) if itself):
                before, after = _enough(rows[:at][::-1]), _enough(rows[at + 1 :])
                numbers[hit.id] = [*before[::-1], rows[at][0], *after]
    loaded = store.numbered({n for each in numbers.values() for n in each}, within)
    found: dict[str, list[Record]] = {}
    for hit in hits:
        turns = (loaded[n] for n in numbers.get(hit.id, ()) if n in loaded)
        own = [each for each in turns if each.speaker != ASSISTANT and each.private == hit.private]
        found[hit.id] = own if any(each.id == hit.id for each in own) else [hit]
    return found


def _enough(rows: Sequence[tuple[int, int, bool]]) -> list[int]:
    numbers, room = [], _CHARACTERS_AROUND
    for n, length, _ in rows:
        if room > 0:
            numbers.append(n)
            room -= length
    return numbers


def _readable(
    said: Sequence[tuple[Record, Sentence]], hit: Hit, english: bool
) -> tuple[list[Sentence], list[int]]:
    """The sentences as a model should see them, and the places of those that are the hit's."""
    said = [(turn, _resolved(each)) for turn, each in said if not _only_labels(each)]
    if english and len({turn.speaker for turn, _ in said}) > 1:
        tidied = talk_sentences([replace(turn, text=each.text) for turn, each in said])
        pieces = [(each.turn, each.text) for each in tidied]
    else:
        pieces = [(at, p) for at, (_, each) in enumerate(said) for p in _PIECE.findall(each.text)]
    run = [replace(said[at][1], text=text) for at, text in pieces]
    return run, [place for place, (at, _) in enumerate(pieces) if said[at][0].id == hit.id]


def _centres(question: Question, run: Sequence[Sentence], own: Sequence[int]) -> list[int]:
    """The hit's sentence with most of the question's words, and a second if the hit is long."""
    ranked = sorted(own, key=lambda at: (-len(question.terms & content(run[at].text)), at))
    centres: list[int] = []
    for at in ranked:
        gaps = (sum(map(_length, run[min(at, other) : max(at, other)])) for other in centres)
        if len(centres) < _PER_RECORD and all(gap > _WORDS * (1 - _BEFORE) for gap in gaps):
            centres.append(at)
    return centres


def _window(run: Sequence[Sentence], centre: int, words: int) -> Sequence[Sentence]:
    first, end, before, after = centre, centre + 1, 0, 0
    while before + after + _length(run[centre]) < words and end - first < len(run):
        if first and (end == len(run) or before <= _BEFORE * (before + after)):
            first -= 1
            before += _length(run[first])
        else:
            after += _length(run[end])
            end += 1
    return run[first:end]


def _length(sentence: Sentence) -> int:
    return sentence.text.count(" ") + 1


def _label(record: Record) -> str:
    if record.event_type is EventType.COMMITMENT:
        return record.owner
    return record.title if record.kind is Kind.RESOURCE else record.speaker


def _origins(record: Record) -> set[str]:
    return {record.id, *(source.id for source in record.sources)}


def _source_turns(store: Store, hits: Sequence[Hit]) -> list[Hit]:
    """Replaces each fact among the hits with the turn that stated it, which says more.

    If a fact in such a turn is outdated, the turn of the fact that replaced it is added.
    """
    told: dict[str, Hit] = {}
    for hit in hits:
        if hit.kind is Kind.VAULT or is_summary(hit) or hit.speaker == ASSISTANT:
            continue
        turn = _turn_of(store, hit)
        told.setdefault(turn.id, Hit.of(turn, hit.score, hit.why))
    for fact in store.dependents(*told):
        if fact.outdated and (successor := latest(store, fact)):
            turn = _turn_of(store, successor)
            told.setdefault(turn.id, Hit.of(turn, hits[-1].score))
    return list(told.values())


def _turn_of(store: Store, record: Record) -> Record:
    if record.kind in (Kind.PROCEDURAL, Kind.RESOURCE):
        return record
    stating = [source.id for source in record.sources if source.role is Role.STATES]
    return next((turn for turn in store.get_all(stating)[::-1] if not turn.sources), record)


def _aliases(store: Store, run: Sequence[Sentence]) -> frozenset[str]:
    facts = (fact.fields for sentence in run for fact in sentence.facts)
    return frozenset(
        name for f in facts if isinstance(f, Fact) for name in names_for(store, f.subject)
    )


def _only_labels(sentence: Sentence) -> bool:
    """Whether the sentence is just a sighting's labels.

    Those answer nothing: that a dog was in view does not make it the wearer's.
    """
    return sentence.record.event_type is EventType.SIGHTING and bool(labels_in(sentence.text))


def _resolved(sentence: Sentence) -> Sentence:
    """Replaces a turn's opening "she", "he" or "it" with the name that its fact has for it."""
    opens_its_turn = sentence.record.text.startswith(sentence.text)
    pronoun = _PRONOUN_FIRST.match(sentence.text) if opens_its_turn else None
    for fact in sentence.facts[:1]:
        if pronoun and any(source.role is Role.EXPLAINS for source in fact.sources):
            return replace(sentence, text=fact.subject + sentence.text[pronoun.end() :])
    return sentence

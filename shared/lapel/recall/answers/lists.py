"""Answers that are lists: facts that hold side by side, or items that were said separately."""

import re
from collections.abc import Sequence
from datetime import date

from lapel.recall.answers.outcome import cite
from lapel.recall.answers.questions import Form, Question, content
from lapel.recall.answers.ranking import AnswerCandidate
from lapel.recall.answers.trim import quoted, short_answer, stated
from lapel.store import Selection, Store
from lapel.store.mentions import MentionPart
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import EventType, Fact
from lapel.types.records import Answer, Hit, Record

_CLOSE = 3.5  # how far an item's score may fall short of the best
_MOST = 12
_LATEST = 200
_COEXISTING = ("allergy", "condition", "medication", "speaks", "pet", "diet")
"""Predicates whose values are always listed in full, since giving only one would mislead."""
_TASTES = ("likes", "dislikes")
_PROMISING = re.compile(
    r"\b(?:promised?|promises|commit(?:ted|ments?)?|agreed? to do|(?:have|need) to do|to-?dos?)\b",
    re.IGNORECASE,
)


def listed(store: Store, question: Question, found: Sequence[AnswerCandidate]) -> Answer | None:
    """The answer as a list of items, or None if there is only one."""
    if question.form not in (Form.THING, Form.PERSON) or question.about_the_past:
        return None
    best = found[0]
    close = [each for each in found[1:] if question.several and each.score > best.score - _CLOSE]
    items = [
        (short_answer(question, c.sentence, c.start, c.end), cite(c.passage, c.sentence, c.words))
        for c in (best, *close)
        if not c.sentence.outdated
    ]
    first = cite(best.passage, best.sentence, best.words)
    items += [(item(question, f), Hit.of(f, best.score)) for f in _siblings(store, question, first)]
    distinct: dict[str, Hit] = {}
    for text, hit in items:
        if not content(text) <= content(" ".join(distinct)):
            distinct[text.rstrip(".")] = hit
    return _joined(distinct) if len(distinct) > 1 else None


def promised(store: Store, question: Question) -> Answer | None:
    """Answers "What did I promise?" with the matching open commitments.

    They are selected, not searched for, since a promise seldom contains the word "promise".
    """
    if question.form is not Form.THING or question.dated or not _PROMISING.search(question.text):
        return None
    owners = {*question.people, *[UNKNOWN] * (ME in question.people)}
    wanted = question.terms - content(" ".join(_PROMISING.findall(question.text)) + " make made")
    every = store.select(Selection(event_type=EventType.COMMITMENT))
    fitting = [
        each
        for each in sorted(every, key=lambda each: each.due or date.max)
        if each.owner in owners and not each.done and wanted <= _concerns(store, each)
    ]
    return _joined({quoted(stated(each)): Hit.of(each, 1) for each in fitting}) if fitting else None


def item(question: Question, fact: Record) -> str:
    """The fact's object as a short answer, or its whole text if the object is not in it."""
    start = fact.text.find(fact.object) if fact.object else -1
    if start < 0:
        return quoted(stated(fact))
    return short_answer(question, stated(fact), start, start + len(fact.object))


def _joined(items: dict[str, Hit]) -> Answer:
    shown = [text.rstrip(".") for text in items][:_MOST]
    more = [f"and {len(items) - _MOST} more"] * (len(items) > _MOST)
    gap = "; " if any("," in text or len(text.split()) > 3 for text in shown) else ", "
    sources = {hit.id: hit for hit in items.values()}
    return Answer(True, gap.join(shown + more), list(sources.values()))


def _concerns(store: Store, commitment: Record) -> frozenset[str]:
    """The commitment's terms. If it was made to a "you", also the conversation's speakers."""
    words = [commitment.text]
    if re.search(r"\byour?\b", commitment.text, re.IGNORECASE) and commitment.conversation:
        words += [r.speaker for r in store.select(Selection(conversation=commitment.conversation))]
    return content(" ".join(words))


def _siblings(store: Store, question: Question, record: Record) -> list[Record]:
    """The other current facts with the same subject and predicate as `record`.

    Empty if the question asks for something narrower than that.
    """
    fact = record.fields
    if not isinstance(fact, Fact) or fact.predicate not in (*_COEXISTING, *_TASTES):
        return []
    narrowing = question.terms - content(f"{question.category} {fact.subject}")
    one_thing = not content(question.thing) <= content(fact.subject) and not question.several
    if len(narrowing) > 1 or one_thing:
        return []
    numbers = store.mentions.of(fact.subject, MentionPart.SUBJECT, fact.predicate, _LATEST)
    taste = fact.predicate in _TASTES
    if taste and len(numbers) > _MOST:
        return []  # too many to tell by their topic alone which are meant
    return [
        other
        for other in store.numbered(numbers).values()
        if not (other.outdated or other.ended or other.id == record.id)
        and (other.negated, other.scope) == (fact.negated, record.scope)
        and (not taste or not question.category or other.topic == fact.topic)
    ]

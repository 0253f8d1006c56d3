"""Answers that are lists: facts that hold side by side, or items that were said separately."""

from collections.abc import Sequence

from lapel.recall.answers.candidates import Candidate
from lapel.recall.answers.outcome import distinct
from lapel.recall.answers.questions import Form, Question, content
from lapel.recall.answers.trim import quoted, short_answer, stated
from lapel.store import Store
from lapel.store.mentions import MentionPart
from lapel.types.kinds import Fact
from lapel.types.records import Answer, Hit, Record

_MOST = 12
_LATEST = 200
_COEXISTING = ("allergy", "condition", "medication", "speaks", "pet", "diet")
"""Predicates whose values are always listed in full, since giving only one would mislead."""
_TASTES = ("likes", "dislikes")


def listed(store: Store, question: Question, sure: Sequence[Candidate]) -> Answer | None:
    """The answer as a list of items, or None if there is only one."""
    if question.form not in (Form.THING, Form.PERSON) or question.about_the_past:
        return None
    items = [
        (short_answer(question, each.sentence, each.words), each.sources[0])
        for each in (sure if question.several else sure[:1])
        if not each.sentence.outdated
    ]
    first = sure[0].sources[0]
    items += [
        (item(question, f), Hit.of(f, first.score)) for f in _siblings(store, question, first)
    ]
    new: dict[str, Hit] = {}
    for text, hit in items:
        if not content(text) <= content(" ".join(new)):
            new[text.rstrip(".")] = hit
    return _joined(new) if len(new) > 1 else None


def item(question: Question, fact: Record) -> str:
    """The fact's object as a short answer, or its whole text if the object is not in it."""
    if not fact.object or fact.object not in fact.text:
        return quoted(stated(fact))
    return short_answer(question, stated(fact), fact.object)


def _joined(items: dict[str, Hit]) -> Answer:
    shown = [text.rstrip(".") for text in items][:_MOST]
    more = [f"and {len(items) - _MOST} more"] * (len(items) > _MOST)
    gap = "; " if any("," in text or len(text.split()) > 3 for text in shown) else ", "
    return Answer(True, gap.join(shown + more), distinct(items.values()))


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

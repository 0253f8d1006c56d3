"""What a question may be answered with from other people's packs, and how that is labelled."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lapel.recall.answers.outcome import AnswerOutcome, distinct
from lapel.recall.answers.passages import Passage
from lapel.recall.answers.pronouns import FIRST_PERSON
from lapel.recall.answers.questions import Form, Question
from lapel.recall.staleness import Sentence
from lapel.text.spans import sentences
from lapel.types.inputs import ME
from lapel.types.kinds import Kind
from lapel.types.records import Answer, Hit

_OF_THE_WEARER = re.compile(r"(?<!tell )(?<!remind )\b(?:i|me|my|mine|myself)\b", re.IGNORECASE)
_MINE = re.compile(r"\b(?:my|mine)\b", re.IGNORECASE)
_SENTENCES = 8


def usable(question: Question, hits: Sequence[Hit]) -> list[Hit]:
    """A pack knows nothing of the wearer. It can only tell them how something is done."""
    if not _OF_THE_WEARER.search(question.text):
        return list(hits)
    if _MINE.search(question.text) and question.form is not Form.STEPS:
        return []
    wants_help = question.form is Form.STEPS or question.wants_advice
    return [
        each
        for each in hits
        if each.kind is Kind.PROCEDURAL
        or ((wants_help or each.kind is Kind.RESOURCE) and not FIRST_PERSON.search(each.text))
    ]


def impersonal(question: Question) -> Question:
    """For `usable` hits. The reader would look for the wearer in "How long do I bake it?"."""
    if ME not in question.people:
        return question
    return replace(question, text=re.sub(r"\bI\b", "you", question.text), people=())


def is_asked_for(text: str, hits: Sequence[Hit]) -> bool:
    """Whether the question names one of the hits' packs as such: "in the recipes pack"."""
    names = {each.pack for each in hits}
    return any(re.search(rf"(?i)\b{re.escape(name)}(?:['’]s)? pack\b", text) for name in names)


def pack_passages(hits: Sequence[Hit]) -> list[Passage]:
    return [
        Passage(hit, tuple(own[start : start + _SENTENCES]), rank)
        for rank, hit in enumerate(hits)
        for own in [_sentences(hit)]
        for start in range(0, min(len(own), 3 * _SENTENCES), _SENTENCES)
    ]


def labelled(outcome: AnswerOutcome) -> AnswerOutcome:
    sources = distinct(outcome.answer.sources)
    names = list(dict.fromkeys(f"“{each.pack}”" for each in sources))
    text = f"From the pack{'s' * (len(names) > 1)} {' and '.join(names)}: {outcome.answer.text}"
    return replace(outcome, answer=Answer(True, text, sources))


def _sentences(hit: Hit) -> list[Sentence]:
    whole = hit.kind is Kind.PROCEDURAL
    spans = [(0, len(hit.text))] if whole else sentences(hit.text)
    return [Sentence(hit.text[start:end], hit, (hit,), hit.outdated) for start, end in spans]

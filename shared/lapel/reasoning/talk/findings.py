"""Finds the to-dos, decisions and facts among the selected sentences, each once."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lapel.errors import ModelError, reason_for
from lapel.models.embedder import Embedder
from lapel.models.writer import Writer
from lapel.reasoning.local import cues
from lapel.reasoning.talk import wording
from lapel.reasoning.talk.prompts import NONE, Item, excerpt
from lapel.reasoning.talk.selector import THRESHOLDS, Holds
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.verify import VALUE
from lapel.reasoning.talk.vocabulary import content
from lapel.reasoning.talk.wording import Shown
from lapel.types.records import Role, Source
from lapel.types.vectors import Vector

_log = logging.getLogger(__name__)

_HOLDS = {Item.TODO: Holds.TODO, Item.DECISION: Holds.DECISION, Item.FACT: Holds.FACT}
_LOOKED_AT = {Item.TODO: 5, Item.DECISION: 3, Item.FACT: 8}
"""The most sentences in 1,000 words that the writer is shown. It bounds the CPU time."""
_ALWAYS_LOOKED_AT = 10
_FACTS_IN_1000_WORDS, _FEWEST_FACTS = 3.8, 2
_SHARE_OF_THRESHOLD = 0.3
"""With the writer's second opinion to come, the selector may be less sure."""
_SURE = {Item.TODO: 0.75, Item.DECISION: 0.65, Item.FACT: 0.75}
"""The least score on which the selector and the writer agree."""
_QUOTABLE = 1.2
"""The same for a sentence that has to be filed as it was said."""
_FLUENT = 0.55
"""The writer's least confidence in its own words."""
_RETELLING = cues.any_of(
    "said|says|(?:he|she|they) (?:goes|went)(?! to| in| on)|(?:i|he|she|they)(?:'s| was| were) like"
    "|imagine|pretend|suppose (?:that|you)|let's say|dreamt?|dreamed"
)
_JOKE = cues.any_of("(?:just|only|i'm) (?:kidding|joking)|no promises|nice try|yeah right")
_HEDGE = cues.any_of("might|maybe|perhaps|someday|one day|wish|what if")
_REVERSAL = cues.any_of(
    "actually|instead|after all|second thoughts?|scratch that|forget (?:that|it|the)"
    "|change[ds]? (?:of plan|(?:my|our) minds?)"
)
_NEAR = 8  # sentences
_ALIKE, _RELATED = 0.85, 0.45


@dataclass(frozen=True, slots=True)
class Finding:
    item: Item
    at: int
    """The number of its sentence."""
    shown: Shown
    score: float
    text: str = ""
    owner: str = ""
    repeats: tuple[Shown, ...] = ()
    """Where else it was said."""

    @property
    def sources(self) -> tuple[Source, ...]:
        again = (replace(each.line.source, role=Role.REPEATS) for each in self.repeats)
        seen = (line.source for each in (self.shown, *self.repeats) for line in each.lines)
        explaining = (replace(each, role=Role.EXPLAINS) for each in seen)
        return tuple(dict.fromkeys((self.shown.line.source, *again, *explaining)))


def find(
    sentences: Sequence[TalkSentence],
    chances: Vector,
    embedder: Embedder,
    load_writer: Callable[[], Writer] | None,
) -> list[Finding]:
    """In the order in which they were said. `chances` are the selector's."""
    people = tuple(dict.fromkeys(each.speaker for each in sentences))
    thousands = sum(len(each.text.split()) for each in sentences) / 1000
    stated = list(_reminders(sentences, people))
    taken = {each.at for each in stated}
    likely = [
        each
        for item in Item
        for each in _candidates(item, sentences, chances[:, _HOLDS[item]], people, thousands)
        if each.at not in taken
    ]
    writer = _loaded(load_writer) if load_writer and likely else None
    found = [*stated, *(_rewritten(likely, writer) if writer else _quoted(likely))]
    todos, decisions, facts = ([each for each in found if each.item is item] for item in Item)
    todos, decisions = _once(todos, embedder), _last_words(decisions, embedder)
    tasks = {each.at for each in todos}
    decisions = [e for e in decisions if e.at not in tasks or wording.is_joint(e.shown)]
    plans = {each.at for each in (*todos, *decisions)}
    facts = _once([each for each in facts if each.at not in plans], embedder)
    few = max(int(_FACTS_IN_1000_WORDS * thousands), _FEWEST_FACTS)
    return sorted([*todos, *decisions, *facts[:few]], key=lambda each: each.at)


def _loaded(load_writer: Callable[[], Writer]) -> Writer | None:
    try:
        return load_writer()
    except ModelError as error:
        _log.warning("Without the writer, talk is filed as quotations (%s)", reason_for(error))
        return None


def _reminders(sentences: Sequence[TalkSentence], people: Sequence[str]) -> Iterator[Finding]:
    for at in range(len(sentences)):
        shown = excerpt(sentences, at, people)
        if (said := wording.reminder(shown)) and not _is_retold(shown):
            yield Finding(Item.TODO, at, shown, math.inf, said.text, said.owner)


def _candidates(
    item: Item,
    sentences: Sequence[TalkSentence],
    chances: Vector,
    people: Sequence[str],
    thousands: float,
) -> list[Finding]:
    """Their scores are the selector's chances, as multiples of its threshold."""
    scores = chances / THRESHOLDS[_HOLDS[item]]
    found = (
        Finding(item, at, excerpt(sentences, at, people), float(scores[at]))
        for at in np.argsort(-scores).tolist()
        if scores[at] >= _SHARE_OF_THRESHOLD
    )
    most = _ALWAYS_LOOKED_AT + int(_LOOKED_AT[item] * thousands)
    return [each for each in found if _is_meant(item, each.shown)][:most]


def _is_meant(item: Item, shown: Shown) -> bool:
    text = shown.line.text
    if _is_retold(shown) or any(_JOKE.search(each.text) for each in (shown.line, *shown.after)):
        return False
    if item is Item.FACT:
        return not (cues.QUESTION.search(text) or cues.UNREAL.search(text))
    is_open = item is Item.DECISION and cues.QUESTION.search(text) and not shown.line.reply
    return not (is_open or _HEDGE.search(text))


def _is_retold(shown: Shown) -> bool:
    """Speech has no quotation marks, so the "I" after "she said" may be her."""
    line = shown.line
    before = " ".join(each.text for each in shown.before[-1:] if each.turn == line.turn)
    own = cues.FIRST_PERSON.search(line.text)
    if any(map(cues.FIRST_PERSON.search, cues.QUOTATION.findall(line.text))):
        return True
    return bool(own and _RETELLING.search(f"{before} {line.text[: own.start()]}"))


def _quoted(likely: Sequence[Finding]) -> Iterator[Finding]:
    for each in likely:
        if each.score >= 1 and (said := wording.quoted(each.item, each.shown)):
            yield replace(each, text=said.text, owner=said.owner)


def _rewritten(likely: Sequence[Finding], writer: Writer) -> Iterator[Finding]:
    doubts = writer.chances_of(NONE, [each.shown.prompt(each.item) for each in likely])
    judged = (
        replace(each, score=math.sqrt(each.score) * (1 - doubt))
        for each, doubt in zip(likely, doubts, strict=True)
    )
    sure = [each for each in judged if each.score >= _SURE[each.item]]
    prompts = [each.shown.prompt(each.item) for each in sure]
    # Left to itself, the writer makes a thing the subject of what "we" will do.
    openings = ["We" * (e.item is Item.DECISION and wording.is_joint(e.shown)) for e in sure]
    answers = writer.write(prompts, openings, NONE) if sure else []
    for each, (answer, confidence) in zip(sure, answers, strict=True):
        said = wording.agreed(each.shown) if each.item is Item.DECISION else None
        if not said and confidence >= _FLUENT:
            said = wording.written(each.item, answer, each.shown)
        if not said and each.score >= _QUOTABLE:
            said = wording.quoted(each.item, each.shown)
        if said:
            yield replace(each, text=said.text, owner=said.owner, score=each.score * confidence)


def _once(found: Sequence[Finding], embedder: Embedder) -> list[Finding]:
    """The best wording of each, best first."""
    kept: list[Finding] = []
    for new in sorted(found, key=lambda each: -each.score):
        same = next((at for at, old in enumerate(kept) if _is_same(old, new, embedder)), None)
        if same is None:
            kept.append(new)
        else:
            kept[same] = replace(kept[same], repeats=(*kept[same].repeats, new.shown))
    return kept


def _is_same(one: Finding, other: Finding, embedder: Embedder) -> bool:
    if one.owner != other.owner and abs(one.at - other.at) > _NEAR:
        return False
    smaller, larger = sorted((content(one.text), content(other.text)), key=len)
    if one.owner != other.owner or one.item is Item.FACT:
        return smaller <= larger
    alike = len(smaller - larger) <= len(smaller) // 3 and _likeness(one, other, embedder) >= 0.7
    return smaller <= larger or alike


def _last_words(decisions: Sequence[Finding], embedder: Embedder) -> list[Finding]:
    """A decision takes the place of an earlier one on the same matter."""
    kept: list[Finding] = []
    for new in sorted(decisions, key=lambda each: each.at):
        old = max(kept, key=lambda each: _likeness(each, new, embedder), default=None)
        if old and _replaces(new, old, _likeness(old, new, embedder)):
            kept.remove(old)
            if content(new.text) < content(old.text) and not _is_reversal(new, old):
                new = old  # it was only said again, in fewer words
        kept.append(new)
    return kept


def _replaces(new: Finding, old: Finding, likeness: float) -> bool:
    smaller, larger = sorted((content(VALUE.sub(" ", each.text)) for each in (new, old)), key=len)
    related = likeness >= _RELATED
    return likeness >= _ALIKE or (related and (smaller <= larger or _is_reversal(new, old)))


def _is_reversal(new: Finding, old: Finding) -> bool:
    said = (*new.shown.before[-1:], new.shown.line)
    negations = {" not " in each.text or "n't " in each.text for each in (new, old)}
    shared = content(new.text) <= content(old.text) or content(old.text) <= content(new.text)
    return any(_REVERSAL.search(each.text) for each in said) or (shared and len(negations) > 1)


def _likeness(one: Finding, other: Finding, embedder: Embedder) -> float:
    return float(embedder.embed(one.text) @ embedder.embed(other.text))

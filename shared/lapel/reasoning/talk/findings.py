"""Finds the to-dos, decisions and facts among the sentences that the selector picked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lapel.models.embedder import Embedder
from lapel.models.writer import Writer
from lapel.reasoning.local import cues
from lapel.reasoning.talk import wording
from lapel.reasoning.talk.prompts import NONE, Excerpt, Excerpts, Item
from lapel.reasoning.talk.selector import THRESHOLDS, Holds, salience
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.trust import Draft, closeness, trust_in
from lapel.reasoning.talk.wording import Wording
from lapel.types.records import Role, Source
from lapel.types.vectors import Vector

HOLDS = {Item.TODO: Holds.TODO, Item.DECISION: Holds.DECISION, Item.FACT: Holds.FACT}
_CANDIDATE = 0.08
"""The selector's least chance for a sentence that the writer is shown."""
_SHOWN_ALWAYS, _SHOWN_OF_A_WORD = 60, 0.04
"""They bound the CPU time."""
_WORTH_WORDING = 0.25
LEAST_TRUST = {Item.TODO: 0.42, Item.DECISION: 0.55, Item.FACT: 0.5}
_SPEAKER = re.compile(r"\bX\b")
_JOKE = cues.any_of("(?:just|only|i'm) (?:kidding|joking)|no promises|nice try|yeah right")
_RETELLING = cues.any_of(
    "said|says|(?:he|she|they) (?:goes|went)(?! to| in| on)|(?:i|he|she|they)(?:'s| was| were) like"
    "|imagine|pretend|suppose (?:that|you)|let's say|dreamt?|dreamed"
)
_CHOICE = re.compile(r"(?i)\b(?:whether|either\b.*\bor|or (?:we|not)|or\b.*\?)(?!\w)")
_HEDGE = cues.any_of("might|maybe|perhaps|someday|one day|wish|what if")


@dataclass(frozen=True, slots=True)
class Finding:
    item: Item
    at: int
    """The number of its sentence."""
    shown: Excerpt
    score: float
    text: str = ""
    owner: str = ""
    repeats: tuple[Excerpt, ...] = ()
    """Where else it was said."""

    @property
    def sources(self) -> tuple[Source, ...]:
        again = (replace(each.line.source, role=Role.REPEATS) for each in self.repeats)
        lines = [line for each in (self.shown, *self.repeats) for line in each.lines]
        lines += self.shown.lines_of_subjects_in(self.text)
        explaining = (replace(each.source, role=Role.EXPLAINS) for each in lines)
        return tuple(dict.fromkeys((self.shown.line.source, *again, *explaining)))


def find(
    sentences: Sequence[TalkSentence], chances: Vector, embedder: Embedder, writer: Writer | None
) -> list[Finding]:
    """`chances` are the selector's. What is said twice is found twice."""
    stated = list(_reminders(Excerpts(sentences)))
    if writer:
        found = [
            Finding(draft.item, draft.at, draft.shown, trust, said.text, said.owner)
            for draft, said in drafts(sentences, chances, embedder, writer)
            if (trust := trust_in(draft, embedder)) >= LEAST_TRUST[draft.item]
        ]
    else:
        found = list(_quoted(_candidates(sentences, chances), chances))
    return [*stated, *found]


def drafts(
    sentences: Sequence[TalkSentence], chances: Vector, embedder: Embedder, writer: Writer
) -> Iterator[tuple[Draft, Wording]]:
    """For each item that the writer sees, its best wording that passes the checks."""
    likely = _candidates(sentences, chances)
    opinions = writer.chances_of([*Item, NONE], [each.prompt for each in likely.values()])
    seen = [
        (item, at, float(opinion[column]))
        for at, opinion in zip(likely, opinions, strict=True)
        for column, item in enumerate(Item)
        if opinion[column] >= _WORTH_WORDING and not _is_unsettled(item, likely[at])
    ]
    written = writer.write([likely[at].prompt for _, at, _ in seen], [item for item, *_ in seen])
    for (item, at, judged), answers in zip(seen, written, strict=True):
        shown, selected = likely[at], float(chances[at, HOLDS[item]])
        for answer in sorted(answers, key=lambda each: -closeness(each, shown, embedder)):
            if said := wording.written(item, answer.text, shown):
                if not (_is_retold(shown) and _SPEAKER.search(answer.text)):
                    rivals = [each for each in answers if each is not answer]
                    yield Draft(item, at, shown, selected, judged, answer, rivals), said
                break


def _candidates(sentences: Sequence[TalkSentence], chances: Vector) -> dict[int, Excerpt]:
    excerpts, likely = Excerpts(sentences), salience(chances)
    words = sum(len(each.text.split()) for each in sentences)
    likeliest = np.argsort(-likely)[: _SHOWN_ALWAYS + int(_SHOWN_OF_A_WORD * words)]
    return {at: excerpts[at] for at in sorted(likeliest.tolist()) if likely[at] >= _CANDIDATE}


def _quoted(likely: dict[int, Excerpt], chances: Vector) -> Iterator[Finding]:
    for at, shown in likely.items():
        for item, holds in HOLDS.items():
            chance = float(chances[at, holds])
            is_picked = chance >= THRESHOLDS[holds] and _is_meant(item, shown)
            if is_picked and (said := wording.quoted(item, shown)):
                yield Finding(item, at, shown, chance, said.text, said.owner)


def _reminders(excerpts: Excerpts) -> Iterator[Finding]:
    for at, shown in enumerate(excerpts):
        said = wording.reminder(shown)
        if said and not (_is_retold(shown) or _is_unsettled(Item.TODO, shown)):
            yield Finding(Item.TODO, at, shown, 1.0, said.text, said.owner)


def _is_unsettled(item: Item, shown: Excerpt) -> bool:
    """Whether it is a joke, or a choice that is still open."""
    if item is Item.DECISION and _CHOICE.search(shown.line.text):
        return True
    return any(_JOKE.search(each.text) for each in (shown.line, *shown.after[:1]))


def _is_meant(item: Item, shown: Excerpt) -> bool:
    """What stands in for the writer's judgement."""
    text = shown.line.text
    if _is_retold(shown) or _is_unsettled(item, shown):
        return False
    if item is Item.FACT:
        return not (cues.QUESTION.search(text) or cues.UNREAL.search(text))
    is_open = item is Item.DECISION and cues.QUESTION.search(text) and not shown.line.reply
    return not (is_open or _HEDGE.search(text))


def _is_retold(shown: Excerpt) -> bool:
    """Speech has no quotation marks, so the "I" after "she said" may be her."""
    line = shown.line
    before = " ".join(each.text for each in shown.before[-1:] if each.turn == line.turn)
    own = cues.FIRST_PERSON.search(line.text)
    if any(map(cues.FIRST_PERSON.search, cues.QUOTATION.findall(line.text))):
        return True
    return bool(own and _RETELLING.search(f"{before} {line.text[: own.start()]}"))

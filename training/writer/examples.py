"""Prompts and answers for the writer, from the labels that `training/talk/labelled.py` reads."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lapel.reasoning.talk import verify
from lapel.reasoning.talk.findings import HOLDS
from lapel.reasoning.talk.prompts import NONE, Excerpt, Excerpts, fitting
from lapel.reasoning.talk.selector import Holds
from lapel.reasoning.talk.vocabulary import words_of
from lapel.types.vectors import Vector
from training.t5 import Example
from training.talk.labelled import Label, Labelled, Setting

ITEMS = {holds: item for item, holds in HOLDS.items()}
_SPEAKER = re.compile(r"@([A-Z])\b")
_OF_A_GRADE = {1: 0.7, 2: 1.0}
"""The chance that the writer should give to an item of each grade."""
_UNCLEAR = 0.15
"""The same for one that cannot be worded from the excerpt."""
_MINOR_OF_MEETINGS = {Holds.TODO: 1.0, Holds.DECISION: 0.5, Holds.FACT: 0.25}
"""The share that is used. All of AMI's meetings are about one product."""
_TEMPTING = {Setting.MEETING: 0.45, Setting.EVERYDAY: 0.8, Setting.WRITTEN: 1.5}
"""A sentence with no label is used with the selector's chance for it, times this."""
_WORDS_BEFORE = (22, 28, 34, 44, 99)


def items(talk: Labelled, chances: Vector, chance: random.Random) -> Iterator[Example]:
    """`chances` are the selector's, so that the writer meets what it will have to turn down."""
    excerpts = Excerpts(talk.sentences)
    actions = set(talk.sentence_at(talk.actions))
    of_sentence: dict[int, list[Label]] = {}
    for label in talk.labels:
        if label.kind in ITEMS:
            of_sentence.setdefault(label.at, []).append(label)
    for at in range(len(talk.sentences)):
        if labels := of_sentence.get(at):
            best = max(labels, key=lambda each: (each.grade, chance.random()))
            is_thinned = talk.setting is Setting.MEETING and best.grade == 1
            if not is_thinned or chance.random() < _MINOR_OF_MEETINGS[best.kind]:
                short = _item(_shortened(excerpts[at], chance), best, labels)
                yield short if short.answer else _item(excerpts[at], best, labels)
        elif at not in actions:
            tempting = float(chances[at, list(ITEMS)].max())
            if chance.random() < _TEMPTING[talk.setting] * tempting:
                yield Example(_shortened(excerpts[at], chance).prompt, first_words={NONE: 1})


def _shortened(shown: Excerpt, chance: random.Random) -> Excerpt:
    """Time goes by the word, and most items need little of what came before them."""
    return replace(shown, before=fitting(shown.before[::-1], chance.choice(_WORDS_BEFORE))[::-1])


def _item(shown: Excerpt, label: Label, others: Sequence[Label]) -> Example:
    wording = _SPEAKER.sub(lambda letter: shown.tags.get(letter[1], "@"), label.wording)
    if not is_supported(wording, shown):
        return Example(shown.prompt, first_words={ITEMS[label.kind]: _UNCLEAR, NONE: 1 - _UNCLEAR})
    items, sure = {ITEMS[each.kind] for each in others}, _OF_A_GRADE[label.grade]
    first_words: dict[str, float] = {item: sure / len(items) for item in items}
    owner = f"{_owner(label, shown)}: " if label.kind is Holds.TODO else ""
    answer = f"{ITEMS[label.kind]} {owner}{wording}"
    return Example(shown.prompt, answer, first_words | {NONE: 1 - sure})


def is_supported(wording: str, shown: Excerpt) -> bool:
    """An answer that needs more than the excerpt has would teach the writer to invent."""
    return "@" not in wording and verify.has_only_words_of(wording, shown.words)


def _owner(label: Label, shown: Excerpt) -> str:
    """The name or role by which the excerpt calls the owner, or else their letter."""
    speaker, _, called = label.owner.partition("/")
    tag = shown.tags.get(speaker.removeprefix("@"), "Z")
    said = re.search(rf"(?i)\b{re.escape(called)}\b", shown.words) if called else None
    return said[0] if said and tag != "X" and len(words_of(called)) < 4 else tag

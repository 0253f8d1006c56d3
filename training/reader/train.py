"""Trains the reader's low-rank adapter: `python -m training.reader.train DATA`."""

import argparse
import logging
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch

from lapel.models.reader import UNANSWERABLE
from lapel.models.t5 import READER_ADAPTER
from lapel.reasoning.talk.vocabulary import content
from lapel.recall.answers.prompts import Line, prompt_for
from training.reader import labelled
from training.reader.labelled import NAMES, Asked, Scene
from training.t5 import Example, train

_RATE, _FIRST_WEIGHT = 8e-4, 2.0
_WORDS = (50, 70, 90, 110)
_NEAR = 40  # lines, within which the talk may well repeat an answer
_WITH_A_LOOK_ALIKE, _AMONG_OTHER_NOTES = 0.2, 0.25


def examples(scenes: Sequence[Scene], chance: random.Random) -> Iterator[Example]:
    """Each question with its passage, and some with a passage that search would mistake for it."""
    for number, unnamed in enumerate(scenes):
        names = chance.sample(NAMES, len(NAMES))
        scene = unnamed.with_mix_ups(chance).named(names)
        others = [] if scene.is_real else [*scenes[:number], *scenes[number + 1 :]]
        for asked in scene.asked:
            yield _example(asked, _passage(scene, asked.evidence, others, chance), chance)
            if asked.answer and chance.random() < _WITH_A_LOOK_ALIKE:
                rivals = _elsewhere(scene, asked, chance) or [e.named(names).lines for e in others]
                if lines := _look_alike(asked, rivals):
                    yield _example(Asked(asked.question, "", asked.evidence), lines, chance)


def _passage(
    scene: Scene, evidence: range, others: Sequence[Scene], chance: random.Random
) -> list[Line]:
    lines, first, end = scene.lines, evidence.start, evidence.stop
    words, before = chance.choice(_WORDS), chance.random()
    while _length(lines[first:end]) < words and end - first < len(lines):
        if first and (end == len(lines) or chance.random() < before):
            first -= 1
        else:
            end += 1
    if len(lines) == 1 and chance.random() < _AMONG_OTHER_NOTES:
        notes = [e.lines[0] for e in others if len(e.lines) == 1 and "@" not in str(e.lines)]
        around = [*lines, *chance.sample(notes, chance.randint(1, 2))]
        return chance.sample(around, len(around))
    return lines[first:end]


def _elsewhere(scene: Scene, asked: Asked, chance: random.Random) -> list[list[Line]]:
    far = (at for at in range(0, len(scene.lines), 8) if abs(at - asked.evidence.start) > _NEAR)
    return [_passage(scene, range(at, at + 1), (), chance) for at in far]


def _look_alike(asked: Asked, rivals: Iterable[list[Line]]) -> list[Line]:
    """The one with most of the question's words, and none of the answer's."""
    wanted, answer = content(asked.question), content(asked.answer) - content(asked.question)
    said = ((content(" ".join(line.text for line in lines)), lines) for lines in rivals)
    fit = [(len(terms & wanted), lines) for terms, lines in said if not terms & answer]
    return max(fit, key=lambda each: each[0], default=(0, []))[1]


def _length(lines: Sequence[Line]) -> int:
    return sum(len(line.text.split()) for line in lines)


def _example(asked: Asked, lines: Sequence[Line], chance: random.Random) -> Example:
    prompt = prompt_for(asked.question, lines, chance.sample(NAMES, len(NAMES)))
    answer = re.sub(r"\bME\b", prompt.wearer, asked.answer)
    return Example(prompt.text, answer, {(answer or UNANSWERABLE).split()[0]: 1})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that training/corpora.py describes")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    data, chance = parser.parse_args().data, random.Random(0)
    found = list(examples(labelled.real(data, kept=False), chance))
    for sort in ("chats", "notes"):
        found += examples(labelled.invented(sort, kept=False), chance)
    train(found, READER_ADAPTER, _RATE, _FIRST_WEIGHT, torch.bfloat16)


if __name__ == "__main__":
    main()

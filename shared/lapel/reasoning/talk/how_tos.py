"""Finds the how-tos in talk. A step is a whole sentence, so it keeps its conditions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lapel.reasoning.interface import HowTo
from lapel.reasoning.local import cues
from lapel.reasoning.local.how_tos import COMMAND, CORRECTS, NEXT_STEP
from lapel.reasoning.talk.selector import THRESHOLDS, Holds
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.vocabulary import content, is_noun, words_of
from lapel.text.spans import PLACEHOLDER
from lapel.types.kinds import Procedure
from lapel.types.records import Role
from lapel.types.vectors import Vector

_GOAL = re.compile(
    r"(?i)\b(?:how (?:to|(?:do |can |should )?(?:i|you|we))|the way to|^to)"
    rf" (?P<goal>(?:{PLACEHOLDER.pattern}|[^,.?!:\[]){{8,60}})(?!\w)"
)
_STEP_GAP = 3  # sentences
_COMMANDS_OF_A_METHOD = 3
"""How many one sentence needs, to be a how-to by itself."""


def how_tos(sentences: Sequence[TalkSentence], chances: Vector) -> Iterator[HowTo]:
    """`chances` are the selector's for a step. Somebody must say what the steps are for."""
    picked = (chances >= THRESHOLDS[Holds.HOW_TO]).tolist()
    at = 0
    while at < len(sentences):
        chosen = _picked_from(at, sentences, picked) if _goal(sentences[at]) else []
        if chosen and (how_to := _how_to(sentences, at, chosen)):
            yield how_to
            at = chosen[-1]
        at += 1


def _goal(sentence: TalkSentence) -> str:
    found = _GOAL.search(sentence.text)
    return found["goal"].strip() if found and content(found["goal"]) else ""


def _picked_from(
    start: int, sentences: Sequence[TalkSentence], picked: Sequence[bool]
) -> list[int]:
    """The steps that the selector sees from this opening on, until they pause for long."""
    chosen: list[int] = []
    for at in range(start, len(sentences)):
        is_far = at - (chosen[-1] if chosen else start) > _STEP_GAP + (not chosen)
        if is_far or (at > start and _opens_another(sentences[at], sentences[start:at])):
            break
        if picked[at] and not cues.QUESTION.search(sentences[at].text):
            chosen.append(at)
    return chosen


def _opens_another(sentence: TalkSentence, before: Sequence[TalkSentence]) -> bool:
    """Whether it has a goal that is about something new, and is not the teacher's next step."""
    nouns = content(" ".join(filter(is_noun, words_of(_goal(sentence)))))
    goes_on = sentence.speaker == before[-1].speaker and sentence.text.startswith("To ")
    return not goes_on and bool(nouns - content(" ".join(each.text for each in before)))


def _how_to(sentences: Sequence[TalkSentence], start: int, chosen: Sequence[int]) -> HowTo | None:
    speakers = [sentences[at].speaker for at in chosen]
    teacher = max(speakers, key=speakers.count)
    own = [at for at in chosen if sentences[at].speaker == teacher]
    first = next((at for at in range(start + 1, own[0]) if _is_a_step(sentences[at])), own[0])
    end = own[-1] + 1
    for at in range(end, len(sentences)):  # the selector misses short steps, and corrections
        each = sentences[at]
        goes_on = at == end and _is_a_step(each) and each.turn == sentences[at - 1].turn
        if each.speaker == teacher and (goes_on or _is_a_correction(each)):
            end = at + 1
        elif each.speaker == teacher or at > end:
            break
    told = [e for e in sentences[first:end] if e.speaker == teacher and e.text[-1] != "?"]
    steps = _steps(told)
    if len(steps) < 2 and len(NEXT_STEP.split(" ".join(steps))) < _COMMANDS_OF_A_METHOD:
        return None
    opening = sentences[start]
    asked = () if opening in told else (replace(opening.source, role=Role.EXPLAINS),)
    procedure = Procedure("how-to", f"How to {_goal(opening)}", steps)
    return HowTo(procedure, (*(each.source for each in told), *asked))


def _is_a_step(sentence: TalkSentence) -> bool:
    return bool(COMMAND.match(sentence.text) or cues.ORDER.match(sentence.text))


def _is_a_correction(sentence: TalkSentence) -> bool:
    return bool(CORRECTS.match(sentence.text))


def _steps(told: Sequence[TalkSentence]) -> tuple[str, ...]:
    """A correction stays with the step that it corrects."""
    steps: list[str] = []
    for each in told:
        if steps and _is_a_correction(each):
            steps[-1] += f" {each.text}"
        else:
            steps.append(each.text)
    return tuple(each.rstrip(".!") for each in steps)

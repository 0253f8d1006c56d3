"""Suggesting a name for a voice, from an introduction or from how others address it."""

import hmac
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from lapel import Memory, Record
from lapel.memory import Selection
from lapel.privacy.names import NAME_MASK
from lapel.types.inputs import UNKNOWN
from lapel.types.kinds import EventType
from lapel.types.references import is_given_name, reference_to
from lapel_edge.voices.print_store import VoiceBook

_WORD = r"[^\W\d_a-z](?:['’][A-Z])?[^\W\d_]+(?:-[^\W\d_]+)?"
_NAME = rf"(?P<name>{_WORD}(?: {_WORD})?)(?![\w'’-])"
_SENTENCE = r"(?:^|(?<=[.!?] ))"
_GREETING = r"hi|hello|hey|good (?:morning|afternoon|evening)"
_OPENING = rf"{_SENTENCE}(?i:(?:{_GREETING}|yes|yeah|oh|and|so|well)(?: there)?,? )*"
_SAYS_IT_IS_A_NAME = [
    re.compile(rf"{_OPENING}(?i:my name(?: is|['’]s)) {_NAME}"),
    re.compile(rf"{_OPENING}(?i:this is|it['’]s) {_NAME} (?:speaking|calling|here)\b"),
]
# "I'm Dutch" and "Sorry, Tuesday" have the same forms as these, so it takes a name that is known.
_INTRODUCTIONS = [
    re.compile(rf"{_OPENING}(?i:I['’]m|I am) {_NAME}"),
    re.compile(rf"{_SENTENCE}(?i:(?:{_GREETING}),? (?:this is|it['’]s)) {_NAME}"),
    re.compile(rf"{_OPENING}{_NAME} (?:speaking|here)(?=[.,!]|$)"),
]
_ADDRESSES = [
    re.compile(
        rf"\b(?i:{_GREETING}|thanks|thank you|sorry|bye|goodbye|welcome),? {_NAME}(?=[.,!?]|$)"
    ),
    re.compile(rf"\b(?i:you|your \w+|you \w+|please),\s{_NAME}(?=[.!?]|$)"),
    re.compile(rf"{_SENTENCE}{_NAME}, (?=(?:\w+ ){{0,2}}(?:you|please)\b)"),
]
_NEXT_TO = timedelta(minutes=1)
_CONVERSATIONS = 10  # the latest ones are read
_INTRODUCTION_WEIGHT = 3  # as against one address, which may be meant for a third person

Reason = Literal["introduction", "address", "likeness"]


@dataclass(frozen=True, slots=True)
class Suggestion:
    name: str
    reason: Reason
    turn: str | None = None
    """The id of the turn that has the name."""


class DismissedNames:
    """The names that the user has turned down for a voice. Only fingerprints are stored.

    Each is tied to the voice's label, which outlasts its prints, and to a turn, which outlasts a
    merge with another voice.
    """

    def __init__(self, memory: Memory, book: VoiceBook, voice: str) -> None:
        self._memory = memory
        self._anchors = [voice, *(each.id for each in book.spoken_by(voice))]
        self._stored = memory.review.dismissed_names()

    def add(self, name: str) -> None:
        ends = self._anchors[0], self._anchors[-1]
        self._memory.review.dismiss_names([self._fingerprint(each, name) for each in ends])

    def __contains__(self, name: str) -> bool:
        fingerprints = (self._fingerprint(each, name) for each in self._anchors)
        return bool(self._stored) and not self._stored.isdisjoint(fingerprints)

    def _fingerprint(self, anchor: str, name: str) -> str:
        said = f"voice name\0{anchor}\0{_first(name)}".encode()
        return hmac.digest(self._memory.keys.fingerprint, said, "sha256")[:8].hex()


def suggest(
    memory: Memory, book: VoiceBook, voice: str, dismissed: DismissedNames
) -> Suggestion | None:
    """The name that is heard most often for an unnamed voice, unless another ties with it."""
    conversations = list(dict.fromkeys(each.conversation for each in book.spoken_by(voice)))
    found = [
        each
        for conversation in filter(None, conversations[-_CONVERSATIONS:])
        for each in _heard_in(memory, book, conversation, voice)
        if book.as_speaker(each.name) != NAME_MASK and each.name not in dismissed
    ]
    votes = Counter[str]()
    for each in found:
        votes[_first(each.name)] += _INTRODUCTION_WEIGHT if each.reason == "introduction" else 1
    ranked = votes.most_common(2)
    if not ranked or (ranked[1:] and ranked[0][1] == ranked[1][1]):
        return None
    best = (each for each in found if _first(each.name) == ranked[0][0])
    return max(best, key=lambda each: (each.reason == "introduction", len(each.name)))


def _heard_in(
    memory: Memory, book: VoiceBook, conversation: str, voice: str
) -> Iterator[Suggestion]:
    turns = memory.select(Selection(event_type=EventType.UTTERANCE, conversation=conversation))
    voices = {each.id: each.speaker for each in book.all(conversation)}
    speakers = [voices.get(turn.id, turn.speaker) for turn in turns]
    own = [at for at, speaker in enumerate(speakers) if speaker == voice]
    for at in own:
        for name in _introduced(memory, turns[at].text):
            yield Suggestion(name, "introduction", turns[at].id)
    # Nobody addresses themselves, and a name that somebody present has is that person's.
    taken = {*speakers, *(name for at in own for name in _addressed(memory, turns[at].text))}
    for at in _neighbours(turns, own):
        for name in _addressed(memory, turns[at].text):
            if _first(name) not in map(_first, taken - {UNKNOWN}):
                yield Suggestion(name, "address", turns[at].id)


def _neighbours(turns: Sequence[Record], own: Sequence[int]) -> list[int]:
    near = {
        other
        for at in own
        for other in (at - 1, at + 1)
        if 0 <= other < len(turns) and abs(turns[other].at - turns[at].at) <= _NEXT_TO
    }
    return sorted(near.difference(own))


def _introduced(memory: Memory, text: str) -> list[str]:
    known = [each for each in _names(_INTRODUCTIONS, text) if _is_known(memory, each)]
    return list(dict.fromkeys((*_names(_SAYS_IT_IS_A_NAME, text), *known)))


def _addressed(memory: Memory, text: str) -> list[str]:
    return [each for each in _names(_ADDRESSES, text) if _is_known(memory, each)]


def _names(patterns: Iterable[re.Pattern[str]], text: str) -> list[str]:
    said = dict.fromkeys(match["name"] for each in patterns for match in each.finditer(text))
    return [name for name in said if (meant := reference_to(name)) and meant.name]


def _is_known(memory: Memory, name: str) -> bool:
    return is_given_name(name) or bool(memory.people.matching(name))


def _first(name: str) -> str:
    return name.partition(" ")[0].casefold()

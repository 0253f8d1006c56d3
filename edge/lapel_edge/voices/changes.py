"""Cuts speech where the voice changes, since people answer each other with hardly a pause."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, timedelta
from itertools import islice, pairwise

from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.speech import Speech
from lapel_edge.voices.matching import KnownVoices
from lapel_edge.voices.prints import DIFFERENT, VoiceFrames, encode_voices

_SENTENCE_END = re.compile(r"""[.?!…。？！]["'”’»)]*$""")
_PAUSE = 0.4
_SHORTEST = 0.9  # seconds; less tells nothing of a voice


@dataclass(frozen=True, slots=True)
class _Cut:
    word: int
    seconds: float


@dataclass(frozen=True, slots=True)
class _Part:
    start: _Cut
    end: _Cut
    sound: VoiceFrames


def by_voice(batch: Sequence[Speech], known: KnownVoices) -> list[tuple[Speech, VoiceFrames]]:
    """All the speech, in order, in pieces of one voice each."""
    spans = [list(pairwise(_cuts(speech))) for speech in batch]
    pieces = [_between(s, *span) for s, own in zip(batch, spans, strict=True) for span in own]
    sounds = iter(encode_voices([piece.samples for piece in pieces]))
    found = []
    for speech, own in zip(batch, spans, strict=True):
        parts = [_Part(*s, sound) for s, sound in zip(own, islice(sounds, len(own)), strict=True)]
        found += [(_between(speech, p.start, p.end), p.sound) for p in _joined(parts, known)]
    return found


def _cuts(speech: Speech) -> list[_Cut]:
    """Both ends, and each place between at which somebody else may have begun."""
    cuts, last = [_Cut(0, 0.0)], _Cut(len(speech.words), len(speech.samples) / SAMPLE_RATE)
    for index, (word, following) in enumerate(pairwise(speech.words), 1):
        at = (word.end + following.start) / 2
        ends = _SENTENCE_END.search(word.text) or following.start - word.end >= _PAUSE
        if ends and cuts[-1].seconds + _SHORTEST <= at <= last.seconds - _SHORTEST:
            cuts.append(_Cut(index, at))
    return [*cuts, last]


def _joined(parts: list[_Part], known: KnownVoices) -> list[_Part]:
    """Join neighbours of one voice, the most alike first."""

    def likeness(at: int) -> float:
        first, second = pair = parts[at].sound, parts[at + 1].sound
        wearers = list(map(known.is_wearer, pair))
        if all(wearers):
            return 1.0
        if any(wearers) and any(map(known.holds_another, pair)):
            return 0.0
        return first.print.likeness(second.print)

    while len(parts) > 1 and likeness(at := max(range(len(parts) - 1), key=likeness)) >= DIFFERENT:
        one, other = parts[at : at + 2]
        parts[at : at + 2] = [
            _Part(one.start, other.end, VoiceFrames(one.sound.runs + other.sound.runs))
        ]
    return parts


def _between(speech: Speech, start: _Cut, end: _Cut) -> Speech:
    if (start.word, end.word) == (0, len(speech.words)):
        return speech
    words = tuple(
        replace(word, start=max(word.start - start.seconds, 0), end=word.end - start.seconds)
        for word in speech.words[start.word : end.word]
    )
    at = speech.at.astimezone(UTC) + timedelta(seconds=start.seconds)
    text = "".join(word.text for word in words).strip()
    command = speech.command if start.word == 0 else None
    if command and command.text:  # the wearer did not ask to remember what another went on to say
        rest = "".join(word.text for word in speech.words[end.word :]).strip()
        command = replace(command, text=command.text.removesuffix(rest).strip())
    return replace(
        speech,
        at=at.astimezone(speech.at.tzinfo),
        text=text,
        samples=speech.samples[
            round(start.seconds * SAMPLE_RATE) : round(end.seconds * SAMPLE_RATE)
        ],
        words=words,
        command=command,
    )

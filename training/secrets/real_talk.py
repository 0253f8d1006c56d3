"""Real talk for the tagger: as it is, to be left alone, and with invented secrets planted in it."""

import random
import re
from collections.abc import Sequence
from dataclasses import replace

from lapel.privacy.secrets import Line
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.tagger.opinion import is_worth_asking
from lapel.text.spans import Edit, apply_edits
from lapel.types.inputs import ME, Origin
from training.corpora import Transcript, rejoined
from training.secrets.dialogues import Part, Turn

_ASKS_WHO = re.compile(r"\b(?:address|post ?code|(?:tele)?phone number)\b", re.IGNORECASE)
_DIGIT_NAMES = ("two", "three", "four", "five", "six", "seven", "eight", "nine")
_DIGIT_NAME = re.compile(rf"\b(?:{'|'.join(_DIGIT_NAMES)})\b", re.IGNORECASE)
_ANSWERED_WITHIN = 4
_BACK_CHANNEL_WORDS = 2


class RealTalk:
    def __init__(self, transcripts: Sequence[Transcript], chance: random.Random) -> None:
        self._chance = chance
        self._texts = [text for each in transcripts for text in _without_secrets(each)]
        self.tempting = [
            n for n, text in enumerate(self._texts) if is_worth_asking(_read(text), ())
        ]
        """The places of the turns that the gate would ask the tagger about."""
        self._back_channels = [t for t in self._texts if len(t.split()) <= _BACK_CHANNEL_WORDS]

    def around(self, place: int) -> tuple[list[Turn], int]:
        """The turn at `place` among its neighbours, and its index there."""
        before, after = self._chance.choice((0, 1, 2, 3, 4, 4)), self._chance.choice((0, 0, 1, 2))
        first = max(place - before, 0)
        return self._written(self._texts[first : place + 1 + after]), place - first

    def anywhere(self) -> int:
        return self._chance.randrange(len(self._texts))

    def plant(self, exchange: list[Turn]) -> tuple[list[Turn], int]:
        """The exchange in the middle of real talk, and the index of its first turn there."""
        chance = self._chance
        place = chance.choice(self.tempting) if chance.random() < 0.4 else self.anywhere()
        turns, index = self.around(place)
        cut = index + chance.choice((0, 1))
        before, own, after = turns[:cut], [*exchange], turns[cut:]
        if len(own) > 1 and chance.random() < 0.2:
            own.insert(chance.randrange(1, len(own)), [Part(chance.choice(self._back_channels))])
        if before and chance.random() < 0.3:
            own[0] = self._run_together(before.pop(), own[0])
        if after and chance.random() < 0.3:
            own[-1] = self._run_together(own[-1], after.pop(0))
        return [*before, *own, *after], len(before)

    def _run_together(self, first: Turn, second: Turn) -> Turn:
        if first and not first[-1].label and self._chance.random() < 0.4:
            first = [*first[:-1], replace(first[-1], text=first[-1].text.rstrip(".?!"))]
        return [*first, Part(" "), *second]

    def _written(self, texts: Sequence[str]) -> list[Turn]:
        """Transcribers spell numbers out, and Whisper mostly does not."""
        if self._chance.random() < 0.85:
            texts = [rejoined(text) for text in texts]
        if self._chance.random() < 0.4:
            texts = [_DIGIT_NAME.sub(self._another_digit, text) for text in texts]
        if self._chance.random() < 0.45:
            texts = [self._in_digits(text) for text in texts]
        return [[Part(text)] for text in texts]

    def _another_digit(self, _: re.Match[str]) -> str:
        return self._chance.choice(_DIGIT_NAMES)

    def _in_digits(self, text: str) -> str:
        reading = _read(text)
        runs = (run for run in reading.runs if run.numeric and run.characters.strip("0"))
        return apply_edits(
            text,
            (
                Edit(reading.tokens[run.first].start, reading.tokens[run.stop - 1].end, written)
                for run in runs
                if run.characters != "1" and (written := self._figures(reading, run))
            ),
        )

    def _figures(self, reading: ParsedLine, run: DigitRun) -> str:
        pick, groups = self._chance.choice, [group.characters for group in run.groups]
        if run.digits == 1:
            return pick(("", groups[0]))
        if len(groups) == 1:
            return pick((groups[0], f"{int(groups[0]):,}"))
        if len(groups) == 2 and len(groups[0]) <= 2 and len(groups[1]) == 2:  # a price or a time
            return pick(("", "", ".", ".", ":", "-", ", ")).join(groups)
        paused = any(reading.tokens[group.first].after_pause for group in run.groups[1:])
        return (", " if paused else pick((" ", ", ", ", ", "-"))).join(groups)


def _without_secrets(transcript: Transcript) -> list[str]:
    """Less the turns after talk of an address or a phone number, which may really give one."""
    texts = [turn.text for turn in transcript.turns]
    asking = [place for place, text in enumerate(texts) if _ASKS_WHO.search(text)]
    doubtful = {place + later for place in asking for later in range(_ANSWERED_WITHIN + 1)}
    return [text for place, text in enumerate(texts) if place not in doubtful]


def _read(text: str) -> ParsedLine:
    return ParsedLine.of(0, Line(text, ME, Origin.HEARD))

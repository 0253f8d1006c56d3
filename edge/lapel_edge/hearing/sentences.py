"""Keeps a sentence in one turn, though its sound was cut to fit Whisper's window."""

import re
from dataclasses import replace
from datetime import datetime

from lapel_edge.hearing.utterances import LONGEST
from lapel_edge.hearing.worded_utterance import Said

_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\b[A-Z])[.!?。！？][\"”']?$")
_ADJOINING = 0.2  # seconds


class Sentences:
    """Whisper ends any window with a full stop, so the last sentence always joins what follows."""

    def __init__(self) -> None:
        self._open: Said | None = None

    @property
    def held_since(self) -> datetime | None:
        return self._open.utterance.at if self._open else None

    def mend(self, batch: list[Said], *, still_speaking: bool) -> list[Said]:
        whole: list[Said] = []
        for said in batch:
            earlier, self._open = self._open, None
            if earlier and _goes_on(earlier, said):
                said = _without_false_stop(earlier, said).joined(said)
            elif earlier:
                whole.append(earlier)
            whole += self._hold_last_sentence(said)
        if self._open and not still_speaking:
            whole, self._open = [*whole, self._open], None
        return whole

    def _hold_last_sentence(self, said: Said) -> list[Said]:
        if not said.utterance.cut_short or said.command:
            return [said]
        ends = [n for n, word in enumerate(said.words[:-1], 1) if _SENTENCE_END.search(word.text)]
        *finished, last = said.split(ends[-1]) if ends else (said,)
        if last.utterance.seconds > LONGEST:  # Whisper writes no stops at all for some speech
            return [said]
        self._open = last
        return finished


def _goes_on(earlier: Said, later: Said) -> bool:
    pause = later.utterance.at.timestamp() - earlier.utterance.end.timestamp()
    return pause < _ADJOINING and not later.command and later.language == earlier.language


def _without_false_stop(earlier: Said, later: Said) -> Said:
    if not later.text[0].islower():
        return earlier
    *words, last = earlier.words
    return replace(earlier, words=[*words, replace(last, text=last.text.rstrip("."))])

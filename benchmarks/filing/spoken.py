"""The English secrets again, spoken by Piper and heard by the hub. Needs the `piper` extra."""

import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import cycle

from benchmarks.filing.masking import is_masked
from benchmarks.filing.scores import Measure, Result
from benchmarks.filing.scripts import (
    FRAME,
    MARKED,
    START,
    Line,
    calls,
    fresh_memory,
    lines,
    load,
    scratch_folder,
)
from benchmarks.filing.traces import DIGIT_NAMES
from lapel import Memory
from lapel_edge.ingest import ingest
from lapel_sim.generate import load_voice, speak
from lapel_sim.scenario import ScenarioScene

MASKED = Measure("Secrets masked after Piper and Whisper", "at least 95%")
_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
# Nobody says a key aloud, and the transcribed cases hold Whisper's mistakes already.
_UNSPEAKABLE = ("api_keys", "transcribed")
_SYMBOLS = {"!": "exclamation mark", "#": "hash", "_": "underscore", "+": "plus"}


def score_spoken(limit: int | None) -> Iterator[Result]:
    scripts = [
        script
        for group, own in load("en", "secrets").items()
        for script in own
        if group not in _UNSPEAKABLE and all(line.speaker != FRAME for line in lines(script))
    ]
    voices = cycle([load_voice(name) for name in _VOICES])
    for script, voice in zip(scripts[:limit], voices, strict=False):
        with fresh_memory("en") as memory, scratch_folder() as folder:
            at = START
            for number, call in enumerate(calls(script)):
                sound = folder / f"{number}.opus"
                speak(
                    voice,
                    ScenarioScene(name="case", at=at.time(), say=tuple(map(_said, call))),
                    sound,
                )
                (outcome,) = ingest(memory, [sound], at=at)
                if outcome.error:
                    raise SystemExit(outcome.error)
                at += timedelta(seconds=outcome.tally.seconds_heard + 2)
            yield Result(MASKED, is_masked(memory, script), f"{script} => {_transcript(memory)}")


def _said(line: Line) -> str:
    return MARKED.sub(lambda marked: _spelled(marked[1]), line.marked)


def _spelled(value: str) -> str:
    """Digit by digit with a pause between groups, and with symbols by name."""
    value = re.sub(r"(?<=\d)[-) ]+(?=\d)", ", ", value).replace("(", "")
    value = re.sub(r"\b[A-Z]{2}(?![A-Za-z])", lambda letters: " ".join(letters[0]), value)
    value = re.sub(r"\d", lambda digit: f" {DIGIT_NAMES[int(digit[0])]} ", value)
    value = "".join(f" {_SYMBOLS[each]} " if each in _SYMBOLS else each for each in value)
    return " ".join(value.split()).replace(" ,", ",")


def _transcript(memory: Memory) -> str:
    turns = (each for each in memory.records("episodic") if each.event_type == "utterance")
    return " | ".join(turn.text for turn in turns)

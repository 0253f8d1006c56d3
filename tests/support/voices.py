"""Speech in the demo's two voices, stored as the hub stores it, but without Whisper."""

from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
from faster_whisper import decode_audio

from lapel import Turn
from lapel.types.inputs import Origin
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.hearing.speech import Speech
from lapel_edge.hearing.utterances import Segmenter
from lapel_edge.voices.enrolment import sample_of_files
from lapel_edge.voices.roster import Roster
from lapel_edge.voices.speakers import SpeakerIdentifier
from lapel_sim.scenario import DAY

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
ENROLMENT = DAY / "enrolment.opus"


def as_audio(samples, at=NOON):
    return Audio(at=at, pcm=(np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())


def _lines(scene):
    segmenter, audio = Segmenter(), as_audio(decode_audio(str(DAY / f"{scene}.opus")))
    return [each.samples for each in segmenter.feed(audio) + segmenter.flush()]


def _slowed(samples, factor):
    places = np.arange(0, len(samples) - 1, 1 / factor)
    return np.interp(places, np.arange(len(samples)), samples).astype(np.float32)


WEARER = _lines("lunch")
FRIEND = _lines("cafe")[1:]
STRANGER = [_slowed(samples, 0.7) for samples in (np.concatenate(FRIEND), *FRIEND)]


@cache
def lesson():
    return sample_of_files([ENROLMENT])


def enrol(memory):
    Roster(memory).enrol(lesson())


def speeches(lines, at=NOON):
    """A line is its samples, or its samples and its text."""
    found = []
    for line in lines:
        samples, text = line if isinstance(line, tuple) else (line, "What a fine view that is.")
        found.append(Speech(at, text, samples))
        at += timedelta(seconds=len(samples) / SAMPLE_RATE + 1)
    return found


def hear(memory, *lines, at=NOON, speakers=None, ref=None):
    speakers = speakers or SpeakerIdentifier(memory)
    spoken = speakers.attribute(speeches(lines, at))
    turns = [Turn(s.speech.text, s.speaker, s.speech.at, ref, Origin.HEARD) for s in spoken]
    return memory.add(turns, alongside=lambda ids: speakers.keep(spoken, ids))


def who(turns):
    return [turn.speaker for turn in turns]

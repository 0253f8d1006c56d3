"""Turns with audio, stored as hearing stores them, and a search of the disk for that audio."""

import io
from datetime import timedelta

import numpy as np
from faster_whisper import decode_audio

from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.speech import Speech
from lapel_edge.intake import Intake
from lapel_edge.voices.speakers import AttributedSpeech
from tests.support.spoken import T0, line

SECONDS = 2


def at(seconds):
    return T0 + timedelta(seconds=seconds)


def keep_audio(memory, days):
    memory.settings = memory.settings.changed({"hearing.keep_audio_days": days}, memory.home)
    memory.settings.save(memory.home)


def hear(memory, text, second=0, speaker="me"):
    """Its sound is `SECONDS` long, unlike that of any other second, and does not say the text."""
    noise = np.random.default_rng(second).normal(0, 0.02, SECONDS * SAMPLE_RATE)
    samples = (np.resize(line("passport"), len(noise)) + noise).astype(np.float32)
    spoken = AttributedSpeech(Speech(at(second), text, samples), speaker)
    (turn,) = Intake(memory, ref="pin").store_turns([spoken], at(second + SECONDS))
    return turn


def seconds_of(opus):
    return len(decode_audio(io.BytesIO(opus))) / SAMPLE_RATE


def is_in(pages, opus):
    """Whether any part of it is in these decrypted pages. All Ogg files begin alike."""
    return any(
        opus[start : start + 32].lower() in pages for start in range(500, len(opus) - 32, 256)
    )

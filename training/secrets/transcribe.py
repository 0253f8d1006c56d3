"""Has Piper speak invented dialogues and the hub's Whisper hear them, for the tagger to learn.

    python -m training.secrets.transcribe FILE [--count N] [--seed S]

No rule garbles a value quite as Whisper does. Each line of FILE is a dialogue: its turns as they
were heard, each as pairs of a text and its label.
"""

import argparse
import json
import random
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from piper import PiperVoice, SynthesisConfig

from lapel.privacy.secrets import Label
from lapel.settings import Settings
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.hearing.listener import Listener
from lapel_sim.generate import load_voice
from training.secrets.dialogues import Dialogues, Part, Turn
from training.secrets.values import DIGIT_NAMES

_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
_START = datetime(2026, 1, 5, tzinfo=UTC)
_PAUSE = 1.3  # seconds
_AT_ONCE = 25
_LONGEST = 170  # characters: hearing takes as long as the words, and most of them teach nothing


def heard(
    dialogues: Sequence[list[Turn]], voices: Sequence[PiperVoice], chance: random.Random
) -> Iterator[list[Turn]]:
    """In one stream, as a hub hears a day."""
    listener, speech = Listener(Settings(), list), []
    starts, seconds = [], 0.0
    for dialogue in dialogues:
        voice = chance.choice(voices)
        for turn in dialogue:
            samples = _spoken("".join(part.text for part in turn), voice, chance)
            pcm = (samples * 32767).astype("<i2").tobytes()
            audio = Audio(_START + timedelta(seconds=seconds), pcm)
            speech += [each for batch in listener.hear(audio) for each in batch.speech]
            starts.append(seconds)
            seconds += len(samples) / SAMPLE_RATE
    speech += [each for batch in listener.flush() for each in batch.speech]
    texts: list[list[str]] = [[] for _ in starts]
    for each in speech:
        texts[np.searchsorted(starts, (each.at - _START).total_seconds()) - 1].append(each.text)
    own = iter(texts)
    for dialogue in dialogues:
        yield [piece for turn in dialogue for piece in _labelled(turn, next(own))]


def _spoken(text: str, voice: PiperVoice, chance: random.Random) -> np.ndarray:
    manner = SynthesisConfig(
        length_scale=chance.uniform(0.95, 1.15), noise_scale=0.0, noise_w_scale=0.0, volume=0.7
    )
    sentences = [each.audio_float_array for each in voice.synthesize(text, manner)]
    samples = np.concatenate([np.zeros(round(_PAUSE * voice.config.sample_rate)), *sentences])
    length = round(len(samples) * SAMPLE_RATE / voice.config.sample_rate)
    resampled = np.fft.irfft(np.fft.rfft(samples), length) * length / len(samples)
    return np.clip(resampled + np.random.default_rng(0).normal(0, 0.001, length), -1, 1)


def _labelled(said: Turn, texts: Sequence[str]) -> list[Turn]:
    """Each word that was heard takes the label of the letters that it lines up with."""
    wanted = [(letter, part.label) for part in said for letter in _letters(part.text)]
    words = [(n, word) for n, text in enumerate(texts) for word in re.findall(r"\w+|\W+", text)]
    got = [(letter, place) for place, (_, word) in enumerate(words) for letter in _letters(word)]
    matcher = SequenceMatcher(
        None, *([c for c, _ in each] for each in (wanted, got)), autojunk=False
    )
    votes: list[list[Label | None]] = [[] for _ in words]
    for _, start, end, first, last in matcher.get_opcodes() if wanted else ():
        for place in range(first, last):
            same = start + (place - first) * (end - start) // (last - first)
            votes[got[place][1]].append(wanted[min(same, len(wanted) - 1)][1])
    labels = [max(own, key=own.count, default=None) for own in votes]
    turns: list[Turn] = [[] for _ in texts]
    for place, (n, word) in enumerate(words):
        between = not votes[place] and 0 < place < len(words) - 1
        inside = between and labels[place - 1] == labels[place + 1]
        turns[n].append(Part(word, labels[place - 1] if inside else labels[place]))
    return turns


def _letters(text: str) -> str:
    """Digits as their names, so that "4-8" lines up with "four eight"."""
    named = re.sub(r"[0-9]", lambda digit: DIGIT_NAMES[int(digit[0])], text.lower())
    return re.sub(r"[^a-z]", "", re.sub(r"\b(?:oh|o|nought)\b", "zero", named))


def main() -> None:
    parser = argparse.ArgumentParser(description="Make dialogues as Whisper hears them.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    dialogues, voices = Dialogues(chance), [load_voice(name) for name in _VOICES]
    with arguments.file.open("w", encoding="utf-8") as file:
        for _ in range(arguments.count // _AT_ONCE):
            batch = [dialogues.make_to_be_read(_LONGEST) for _ in range(_AT_ONCE)]
            for turns in filter(None, heard(batch, voices, chance)):
                print(
                    json.dumps([[(p.text, p.label) for p in t] for t in turns]),
                    file=file,
                    flush=True,
                )


if __name__ == "__main__":
    main()

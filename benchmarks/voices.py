"""How often the wearer is recognised, and how often somebody else is taken for them.

    python benchmarks/voices.py SPEECH [--noise DIR] [--enrol CLIPS]

SPEECH is a folder with a `manifest.jsonl`, each line of which has a clip's `file` and `speaker`.
Each speaker is the wearer in turn, enrolled from their first clips; the other clips are cut into
turns as the hub cuts them.
`benchmarks.diarization` measures all of hearing, which has to find the turns by itself.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from faster_whisper import decode_audio

from lapel.models.voice import load_voice_encoder
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.hearing.utterances import Segmenter
from lapel_edge.hearing.vad import Samples
from lapel_edge.voices.enrolment import sample_of_audio
from lapel_edge.voices.matching import KnownVoices
from lapel_edge.voices.prints import encode_voices, pooled

_LONG = 2 * SAMPLE_RATE


@dataclass(frozen=True, eq=False)
class Said:
    speaker: str
    samples: Samples


def audio_of(clips: list[Samples]) -> Iterator[Audio]:
    for hour, samples in enumerate(clips):
        pcm = (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()
        yield Audio(at=datetime.fromtimestamp(3600 * hour, UTC), pcm=pcm)


def enrolled(clips: list[Samples]) -> KnownVoices:
    return KnownVoices(sample_of_audio(audio_of(clips)).prints, {})


def turns_in(clip: Said) -> list[Said]:
    segmenter = Segmenter()
    utterances = segmenter.feed(*audio_of([clip.samples])) + segmenter.flush()
    return [Said(clip.speaker, each.samples) for each in utterances]


def cut(turns: list[Said], seconds: float) -> list[Said]:
    """The first two pieces of that length from each turn."""
    size = round(seconds * SAMPLE_RATE)
    return [
        Said(turn.speaker, turn.samples[start : start + size])
        for turn in turns
        for start in (0, size)
        if start + size <= len(turn.samples)
    ]


def in_noise(turns: list[Said], noises: list[Samples], decibels: int) -> list[Said]:
    mixed = []
    for index, turn in enumerate(turns):
        noise = np.resize(noises[index % len(noises)], len(turn.samples))
        gain = turn.samples.std() / max(noise.std(), 1e-6) * 10 ** (-decibels / 20)
        mixed.append(Said(turn.speaker, (turn.samples + gain * noise).astype(np.float32)))
    return mixed


def score(title: str, wearers: dict[str, KnownVoices], turns: list[Said]) -> None:
    began = time.process_time()
    sounds = encode_voices([turn.samples for turn in turns])
    cost = (time.process_time() - began) * SAMPLE_RATE / sum(len(t.samples) for t in turns)
    tried, taken = Counter[str](), Counter[str]()
    for turn, sound in zip(turns, sounds, strict=True):
        for wearer, known in wearers.items():
            own = "own, over 2 s" if len(turn.samples) > _LONG else "own, shorter"
            tried[which := own if wearer == turn.speaker else "others'"] += 1
            taken[which] += known.is_wearer(sound)
    shares = [f"{k} {taken[k] / n:.1%} ({taken[k]}/{n})" for k, n in sorted(tried.items())]
    print(f"{title}: {'; '.join(shares)}; {cost:.4f} CPU s a second", flush=True)


def as_by_telephone(turns: list[Said]) -> list[Said]:
    narrowed = []
    for turn in turns:
        hertz = np.fft.rfftfreq(len(turn.samples), 1 / SAMPLE_RATE)
        band = np.fft.rfft(turn.samples) * ((hertz > 300) & (hertz < 3400))
        narrowed.append(Said(turn.speaker, np.fft.irfft(band).astype(np.float32)))
    return narrowed


def enrolled_by_telephone(clips: list[Samples]) -> KnownVoices:
    """The turns are found first, since the speech detector misses many in so narrow a band."""
    turns = as_by_telephone([turn for clip in clips for turn in turns_in(Said("", clip))])
    return KnownVoices(
        [pooled([each.print for each in encode_voices([t.samples for t in turns])])], {}
    )


def measure_speech(folder: Path, enrol: int, noise: Path | None) -> None:
    clips = defaultdict(list)
    for clip in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines()):
        clips[clip["speaker"]].append(decode_audio(str(folder / clip["file"])))
    wearers = {speaker: enrolled(own[:enrol]) for speaker, own in clips.items()}
    turns = [t for who, own in clips.items() for c in own[enrol:] for t in turns_in(Said(who, c))]
    score("turns", wearers, turns)
    for seconds in (2.1, 1.2):
        score(f"cut to {seconds} s", wearers, cut(turns, seconds))
    lessons = {who: own[:enrol] for who, own in clips.items()}
    phoned = {who: enrolled_by_telephone(own) for who, own in lessons.items()}
    score("all by telephone, enrolment too", phoned, as_by_telephone(turns))
    if noise:
        noises = [decode_audio(str(path)) for path in sorted(noise.rglob("*.ogg"))]
        for decibels in (10, 0):
            score(f"{decibels} dB above noise", wearers, in_noise(turns, noises, decibels))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure which turns are taken as the wearer's.")
    parser.add_argument("speech", type=Path)
    parser.add_argument("--noise", type=Path)
    parser.add_argument("--enrol", type=int, default=2, help="clips to enrol from (default 2)")
    arguments = parser.parse_args()
    load_voice_encoder()
    print("Turns that are labelled as the wearer's")
    measure_speech(arguments.speech, arguments.enrol, arguments.noise)


if __name__ == "__main__":
    main()

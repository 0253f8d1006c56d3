"""Word error rate and CPU time of hearing, against faster-whisper on each utterance.

    python benchmarks/hearing.py SPEECH [--noise FOLDER] [--parts PART ...] [--every N]

SPEECH is a folder with a `manifest.jsonl`, each line of which has a clip's `file` and `text`.
Lapel's figures are of stored turns: a word that the gate masks counts as an error, and the time
includes voices and filing. Loading a model is left out on both sides, and so is consolidation,
which `benchmarks.week` times.

clean     `ingest` of the clips
opus      the same through Opus at 32 kbit/s
noisy     the same with the clips of --noise mixed in, 10 dB below the speech
live      a second at a time, all of it the wearer's, with the look for commands and the flush timer
defaults  faster-whisper with its defaults, in each of the first three conditions that is chosen
greedy    faster-whisper, greedy and told the language, on the clean clips
noise     the turns that the clips of --noise leave
silence   the share of a core that a quiet room takes
service   the same in real time, for a whole running hub: spool, worker, upkeep and web server
"""

import argparse
import json
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import av
import numpy as np
from faster_whisper import WhisperModel, decode_audio

from lapel import Memory
from lapel.models.whisper import whisper_folder
from lapel.settings import Settings
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.hearing.listener import Listener
from lapel_edge.ingest import ingest
from lapel_edge.intake import Intake
from lapel_edge.service.hub import running_hub

PARTS = ("clean", "opus", "noisy", "live", "defaults", "greedy", "noise", "silence", "service")
T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)
FLUSH_TIMER = timedelta(seconds=30)


@dataclass(frozen=True)
class Clip:
    path: Path
    text: str
    seconds: float


@dataclass(frozen=True)
class Score:
    errors: int
    words: int
    cpu: float
    """Seconds for each second of the clips."""

    def __str__(self) -> str:
        rate = f"{self.errors / self.words:.1%} ({self.errors} of {self.words})"
        return f"word error rate {rate}, {self.cpu:.3f} CPU s/s"


def words(text: str) -> list[str]:
    """Lower case without punctuation. Numbers, titles and spellings are left as they are."""
    return re.findall(r"\w+(?:'\w+)*", text.lower())


def edit_distance(truth: list[str], heard: list[str]) -> int:
    row = list(range(len(heard) + 1))
    for done, expected in enumerate(truth, 1):
        above, row = row, [done]
        for column, word in enumerate(heard):
            row.append(min(above[column] + (word != expected), above[column + 1] + 1, row[-1] + 1))
    return row[-1]


def score(clips: list[Clip], texts: list[str], began: float) -> Score:
    cpu = (time.process_time() - began) / sum(clip.seconds for clip in clips)
    pairs = [(words(clip.text), words(text)) for clip, text in zip(clips, texts, strict=True)]
    return Score(sum(edit_distance(*pair) for pair in pairs), sum(len(t) for t, _ in pairs), cpu)


def read_clips(folder: Path) -> list[Clip]:
    rows = map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    texts = {folder / row["file"]: row["text"] for row in rows}
    return [Clip(path, text, len(sound(path)) / SAMPLE_RATE) for path, text in texts.items()]


def sound(path: Path) -> np.ndarray:
    return decode_audio(str(path))


def written(clip: Clip, samples: np.ndarray, path: Path) -> Clip:
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[np.newaxis], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    codec = {".opus": "libopus", ".wav": "pcm_f32le"}[path.suffix]
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=SAMPLE_RATE, layout="mono", bit_rate=32_000)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return replace(clip, path=path)


def through_opus(clips: list[Clip], folder: Path) -> list[Clip]:
    return [written(clip, sound(clip.path), folder / f"{n}.opus") for n, clip in enumerate(clips)]


def in_noise(clips: list[Clip], noises: list[Path], folder: Path) -> list[Clip]:
    mixed = []
    for n, clip in enumerate(clips):
        speech = sound(clip.path)
        noise = np.resize(sound(noises[n * len(noises) // len(clips)]), len(speech))
        both = speech + noise * speech.std() / (noise.std() + 1e-9) / 10 ** (10 / 20)
        mixed.append(written(clip, both / max(1, np.abs(both).max()), folder / f"{n}.wav"))
    return mixed


def seconds_of(samples: np.ndarray) -> Iterator[Audio]:
    pcm, size = (samples * 32767).astype("<i2").tobytes(), 2 * SAMPLE_RATE
    for second, first in enumerate(range(0, len(pcm), size)):
        yield Audio(T0 + timedelta(seconds=second), pcm[first : first + size])


@contextmanager
def warm_memory(warming: Clip) -> Iterator[Memory]:
    with tempfile.TemporaryDirectory() as home, Memory.open(home) as memory:
        list(ingest(memory, [warming.path], at=T0 - timedelta(days=1)))
        yield memory


def measure_ingest(clips: list[Clip]) -> Score:
    with warm_memory(min(clips, key=lambda clip: clip.seconds)) as memory:
        began, texts = time.process_time(), {}
        for outcome in islice(ingest(memory, [clip.path for clip in clips]), len(clips)):
            if outcome.error:
                raise SystemExit(outcome.error)
            texts[outcome.path] = " ".join(record.text for record in outcome.records)
        return score(clips, [texts[clip.path] for clip in clips], began)


def measure_live(clips: list[Clip]) -> Score:
    stream = np.concatenate([np.pad(sound(clip.path), (0, SAMPLE_RATE)) for clip in clips])
    with warm_memory(min(clips, key=lambda clip: clip.seconds)) as memory:
        intake, records, began = Intake(memory), [], time.process_time()
        intake.listener = listener = Listener(memory.settings, is_wearer=lambda _: True)
        for audio in seconds_of(stream):
            records += intake.take(audio)
            if listener.waiting_since and audio.at - listener.waiting_since >= FLUSH_TIMER:
                records += intake.store_speech(listener.release())
        records += intake.finish()
        whole = Clip(Path(), " ".join(c.text for c in clips), sum(c.seconds for c in clips))
        return score([whole], [" ".join(record.text for record in records)], began)


def measure_baseline(clips: list[Clip], **options: object) -> Score:
    """On one thread, which costs it the least CPU time."""
    folder = whisper_folder(Settings().speech_model)
    model = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=1)
    began = time.process_time()
    texts = [
        "".join(segment.text for segment in model.transcribe(str(clip.path), **options)[0])
        for clip in clips
    ]
    return score(clips, texts, began)


def measure_noise(noises: list[Path]) -> str:
    with tempfile.TemporaryDirectory() as home, Memory.open(home) as memory:
        turns = sum(len(outcome.records) for outcome in ingest(memory, noises))
    return f"{turns} turns from {len(noises)} clips"


def quiet_room(seconds: int) -> list[Audio]:
    return list(seconds_of(np.random.default_rng(0).normal(0, 0.002, seconds * SAMPLE_RATE)))


def measure_service(seconds: int = 120, warming: int = 10) -> str:
    with (
        tempfile.TemporaryDirectory() as home,
        Memory.open(home) as memory,
        running_hub(memory, port=0) as hub,
    ):
        feed, times = hub.feed("microphone"), []
        shift = feed.now() - T0
        for audio in quiet_room(warming + seconds + 1):
            times.append(time.process_time())
            feed.put(replace(audio, at=audio.at + shift))
            time.sleep(1)
        return f"{(times[-1] - times[warming]) / seconds:.2%} of a core"


def measure_silence(seconds: int = 600) -> str:
    room = quiet_room(seconds + 1)
    with tempfile.TemporaryDirectory() as home, Memory.open(home) as memory:
        intake = Intake(memory)
        intake.take(room[0])
        began = time.process_time()
        for audio in room[1:]:
            intake.take(audio)
        return f"{(time.process_time() - began) / seconds:.2%} of a core"


def report(parts: list[str], clips: list[Clip], noises: list[Path], scratch: Path) -> None:
    conditions = {
        "clean": lambda: clips,
        "opus": lambda: through_opus(clips, scratch),
        "noisy": lambda: in_noise(clips, noises, scratch),
    }
    scores: dict[str, Score] = {}

    def note(name: str, measured: Score) -> None:
        scores[name] = measured
        print(f"{name}: {measured}", flush=True)

    for name in (each for each in conditions if each in parts):
        own = conditions[name]()
        note(name, measure_ingest(own))
        if "defaults" in parts:
            note(f"{name}, defaults", measure_baseline(own))
    if "live" in parts:
        note("live", measure_live(clips))
    if "greedy" in parts:
        note("clean, greedy", measure_baseline(clips, beam_size=1, language="en"))
    for ours in ("clean", "live"):
        for theirs in ("defaults", "greedy"):
            if ours in scores and (baseline := scores.get(f"clean, {theirs}")):
                print(f"CPU, {ours} to {theirs}: {scores[ours].cpu / baseline.cpu:.2f}")
    if "noise" in parts:
        print(f"noise: {measure_noise(noises)}")
    if "silence" in parts:
        print(f"silence: {measure_silence()}")
    if "service" in parts:
        print(f"service in silence: {measure_service()}")


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--noise", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, metavar="PART")
    parser.add_argument("--every", type=int, default=1, help="take every Nth clip of the speech")
    arguments = parser.parse_args()
    files = sorted(arguments.noise.rglob("*")) if arguments.noise else []
    noises = [path for path in files if path.suffix in (".ogg", ".wav", ".flac", ".mp3")]
    possible = [part for part in PARTS if noises or part not in ("noisy", "noise")]
    if not set(arguments.parts or ()) <= set(possible):
        parser.error("the parts noisy and noise need --noise, a folder with sound files")
    clips = read_clips(arguments.speech)[:: arguments.every]
    with tempfile.TemporaryDirectory() as scratch:
        report(arguments.parts or possible, clips, noises, Path(scratch))


if __name__ == "__main__":
    main()

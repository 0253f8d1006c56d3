"""The resident memory of real processes, against the hub's targets.

    python -m benchmarks.memory SPEECH PICTURES... [--hours 10] [--first-run]

SPEECH is a folder of clips, and each of PICTURES a folder of photos. It needs Linux, and the models
(`lapel doctor --fetch`). The long recording is a faint hiss with the same clips as the short one.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import av
import numpy as np

from lapel import Memory, Turn
from lapel.models.cache import cache_folder
from lapel.models.residency import unload_idle
from lapel_bridge import SAMPLE_RATE
from lapel_edge.doctor.speed import peak_megabytes
from lapel_edge.ingest import ingest

CLIPS = 8
PICTURES_A_FOLDER = 4
SHORT_MINUTES = 10
QUESTIONS = ("What was the total on the receipt?", "Where did I last see a bicycle?")
TALK = (
    ("Ana", "The gutter is leaking again, right over the back door, and it will only get worse."),
    ("me", "Okay, we'll replace the whole gutter. I'll ring the roofer about it on Monday."),
)

Figures = dict[str, float]


def some(folder: Path, suffixes: tuple[str, ...], count: int) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.suffix in suffixes)
    if not files:
        raise SystemExit(f"{folder} has no {' or '.join(suffixes)} files")
    return files[:: max(1, len(files) // count)][:count]


def write_recording(path: Path, clips: list[Path], minutes: int) -> Path:
    from faster_whisper import decode_audio

    hiss = np.random.default_rng(0).integers(-8, 8, 60 * SAMPLE_RATE, np.int16)
    spoken = {index * minutes // len(clips): clip for index, clip in enumerate(clips)}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("flac", rate=SAMPLE_RATE, layout="mono")
        for minute in range(minutes):
            samples = hiss.copy()
            if minute in spoken:
                speech = decode_audio(str(spoken[minute]))[: len(samples)]
                samples[: len(speech)] = speech * 32767
            frame = av.AudioFrame.from_ndarray(samples[np.newaxis], "s16", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, minute * len(samples)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def take(memory: Memory, paths: list[Path]) -> int:
    stored = 0
    for outcome in ingest(memory, paths):
        if outcome.error:
            raise RuntimeError(outcome.error)
        stored += len(outcome.records)
    return stored


def hear(home: str, paths: list[Path]) -> Figures:
    with Memory.open(home) as memory:
        turns = take(memory, paths)
    return {"peak": peak_megabytes(), "turns": turns, "CPU s": time.process_time()}


def everything(home: str, clips: list[Path], pictures: list[Path]) -> Figures:
    """Nothing is unloaded on the way, and it hears again once all the rest is loaded."""
    figures = {}
    with Memory.open(home) as memory:
        take(memory, clips[::2])
        figures["after hearing"] = peak_megabytes()
        take(memory, pictures)
        figures["after seeing"] = peak_megabytes()
        memory.add([Turn(text, speaker=who) for who, text in TALK * 8])
        memory.consolidate()
        figures["after consolidating"] = peak_megabytes()
        for question in QUESTIONS:
            memory.search(question, thorough=True)
            memory.ask(question)
        take(memory, clips[1::2])
        figures = {"peak": peak_megabytes(), **figures, "at rest": resident_megabytes()}
        unload_idle(0)
        return {**figures, "unloaded": resident_megabytes(), "CPU s": time.process_time()}


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 10**6


def row(name: str, work: Callable[..., Figures], *arguments: object) -> float:
    with (
        tempfile.TemporaryDirectory() as home,
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
    ):
        figures = pool.submit(work, home, *arguments).result()
    peak = figures.pop("peak")
    rest = ", ".join(f"{what} {value:,.0f}" for what, value in figures.items())
    print(f"{name:<32} {peak:6,.0f} MB   {rest}", flush=True)
    return peak


def without_conversions(folder: Path, downloads: Path) -> None:
    """Later processes convert each model as they come to it."""
    folder.mkdir()
    (folder / "hub").symlink_to(downloads)
    os.environ["LAPEL_MODELS"] = str(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure peak resident memory.")
    parser.add_argument("speech", type=Path)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--hours", type=int, default=10, help="of the long recording; 0 for none")
    parser.add_argument("--first-run", action="store_true", help="also convert every model anew")
    arguments = parser.parse_args()
    clips = some(arguments.speech, (".flac", ".wav", ".opus"), CLIPS)
    pictures = [p for each in arguments.pictures for p in some(each, (".jpg",), PICTURES_A_FOLDER)]

    row("audio alone (target 500)", hear, clips)
    row("everything (target 1,200)", everything, clips, pictures)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.hours:
            short, long = (
                row(f"{n} minutes", hear, [write_recording(Path(scratch, f"{n}.flac"), clips, n)])
                for n in (SHORT_MINUTES, 60 * arguments.hours)
            )
            print(f"{'long against short':<32} {long / short:6.2f}")
        if arguments.first_run:
            downloads = cache_folder() / "hub"
            without_conversions(Path(scratch, "one"), downloads)
            row("audio alone, first run", hear, clips)
            without_conversions(Path(scratch, "other"), downloads)
            row("everything, first run", everything, clips, pictures)


if __name__ == "__main__":
    main()

"""Measures this board: the sample goes into a memory of its own, through the real models."""

import resource
import secrets
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

from lapel import LapelError, Memory
from lapel.keys import KEY_BYTES, Keys
from lapel.settings import HearingSettings, LlmSettings, Settings
from lapel.store import HUB_SCHEMA, Database, Store
from lapel.store.store import system_clock
from lapel_bridge import Audio, Frame
from lapel_edge.checkup import sample
from lapel_edge.hearing.listener import Listener
from lapel_edge.intake import Intake

_QUIET_SECONDS = 60
_VIEWS = 3
_REPEATS = 10


@dataclass(frozen=True, slots=True)
class Costs:
    """Seconds of work for one of each."""

    speech_second: float
    quiet_second: float
    new_view: float
    repeated_frame: float
    megabytes: float
    """The peak of resident memory, with everything loaded."""


def measure(settings: Settings) -> Costs:
    """In a fresh process, so that nothing done before counts towards its memory."""
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(measure_here, settings).result()
    except BrokenExecutor:
        raise LapelError(
            "The trial was killed, most likely for want of memory: "
            "try `lapel config set profile small`"
        ) from None


def measure_here(settings: Settings) -> Costs:
    hearing = HearingSettings(detect_language=settings.hearing.detect_language)
    settings = settings.model_copy(update={"llm": LlmSettings(), "hearing": hearing})
    with tempfile.TemporaryDirectory() as folder, _scratch(Path(folder), settings) as memory:
        intake = Intake(memory)
        intake.listener = Listener(settings.model_copy(update={"language": "en"}))
        times = (datetime.now(UTC) + timedelta(hours=each) for each in range(-9, 0))
        _seconds(intake, [*sample.speech(next(times))[:5], sample.view(0, next(times))])  # loading

        speech = sample.speech(next(times))
        hearing_seconds = _seconds(intake, speech)
        if not intake.tally.records > intake.tally.frames_kept:
            raise LapelError(f"{settings.speech_model} heard nothing in the sample: try another")
        quiet_seconds = _seconds(intake, sample.quiet(next(times), _QUIET_SECONDS))
        at = next(times)
        views = [sample.view(1 + n, at + timedelta(seconds=30 * n)) for n in range(_VIEWS)]
        seeing_seconds = _seconds(intake, views)
        again = [
            Frame(views[-1].at + timedelta(seconds=1 + n), views[-1].jpeg) for n in range(_REPEATS)
        ]
        repeating_seconds = _seconds(intake, again)
        memory.search("a sign by the platform", thorough=True)
        memory.ask("When does the bakery close?")
    return Costs(
        hearing_seconds / sum(audio.seconds for audio in speech),
        quiet_seconds / _QUIET_SECONDS,
        seeing_seconds / _VIEWS,
        repeating_seconds / _REPEATS,
        peak_megabytes(),
    )


def peak_megabytes() -> float:
    if sys.platform == "linux":
        # getrusage would count the size of the parent at the fork.
        peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2]
        return int(peak.split()[0]) * 1024 / 10**6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 10**6  # bytes, on macOS


def _scratch(folder: Path, settings: Settings) -> Memory:
    """With keys of its own, so that the owner's key file is neither needed nor made."""
    keys = Keys.of(secrets.token_bytes(3 * KEY_BYTES))
    database = Database(folder / "trial.db", keys.database, HUB_SCHEMA)
    return Memory(Store(database, system_clock), settings, keys)


def _seconds(intake: Intake, events: Iterable[Audio | Frame]) -> float:
    """Time on the clock, unless other programs made it longer than the time on all the cores."""
    began, used = time.perf_counter(), time.process_time()
    for event in events:
        intake.take(event)
    intake.finish()
    return min(time.perf_counter() - began, time.process_time() - used)

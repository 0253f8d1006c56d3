"""A month of talk, frames and sync on one running hub: is memory flat, and how much is written?

    python -m benchmarks.month DATA [--days 30] [--words 1000] [--quiet 180] [--limit 2000]

DATA holds the folders talk, speech, photos and street_text. The hub is a process of its own,
paired with an embedded cloud, on a clock that skips the hours in which nothing happens. A day has:

09:00  two clips of speech, as live audio
11:00  a photo and a street frame
14:00  the next --words of the transcripts, as overheard turns, half a minute at a time
20:00  a thorough search, and a question
23:00  consolidation has ended and the cloud has everything; every model is unloaded

Skipping leaves out what a hub writes by the second and the minute. So the month ends with --quiet
seconds in real time, once with nothing to hear and once with a microphone in a quiet room.

A watchdog kills the hub if its resident memory passes --limit MB. Bytes written are the kernel's
count for the process, which leaves out the file system's journal. It needs Linux. The exit status
is 1 if the last week's memory, by night or at its peak, is a tenth above the second week's.
"""

import argparse
import itertools
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from multiprocessing import get_context
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.day_hub import process_counter
from benchmarks.deployment import embedded
from benchmarks.hearing import quiet_room, seconds_of, sound
from benchmarks.memory import some
from lapel import Memory, Turn
from lapel.memory import STORE_NAME
from lapel.models.residency import unload_idle
from lapel.types.inputs import ME, Origin, after
from lapel_bridge import SAMPLE_RATE, Frame
from lapel_edge import uplink
from lapel_edge.pipeline.audio_stream import SPEECH_WAITS
from lapel_edge.service.hub import Hub, running_hub
from lapel_edge.service.sync_job import HOLD_SECONDS
from lapel_edge.spool.clock import Clock

HOUR, DAY = 3600, 86400
CLIPS_A_DAY = 2
QUESTIONS = ("What did we decide about the remote control?", "Where did I last see a bicycle?")
MOST_GROWTH = 0.1
PATIENCE = 900  # seconds
_LINE = re.compile(r"^\[[\d:]+\] ([^:\n]+): (.+)$", re.MULTILINE)
_WORDS_A_SECOND = 2.5


@dataclass(frozen=True, slots=True)
class Day:
    """Sizes are in MB."""

    turns: int
    peak: float
    night: float
    written: float
    store: float
    threads: int
    open_files: int
    cpu_seconds: float


class SkippingTime:
    """Runs as real time does, and can be put forward."""

    def __init__(self, start: float) -> None:
        self._ahead = start - time.monotonic()

    def seconds(self) -> float:
        return time.monotonic() + self._ahead

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.seconds(), UTC)

    def skip(self, seconds: float) -> None:
        self._ahead += max(0.0, seconds)

    def skip_to(self, hour: int) -> None:
        self.skip((hour * HOUR - self.seconds()) % DAY)

    def clock(self) -> Clock:
        booted = self.seconds() - 60
        return Clock(
            wall=self.seconds, uptime=lambda: self.seconds() - booted, synchronised=lambda: True
        )


class Wearer:
    def __init__(self, hub: Hub, time: SkippingTime, data: Path) -> None:
        self._hub, self._memory, self._time = hub, hub.context.memory, time
        self._feed = hub.feed("pin")
        self._feed.connected()
        transcripts = some(data / "talk", (".txt",), 1000)
        self._lines = itertools.cycle(
            [e for t in transcripts for e in _LINE.findall(t.read_text())]
        )
        self._clips = itertools.cycle(some(data / "speech", (".flac", ".wav", ".opus"), 1000))
        self._pictures = [
            itertools.cycle(some(data / name, (".jpg",), 1000))
            for name in ("photos", "street_text")
        ]
        self._questions = itertools.cycle(QUESTIONS)

    def live_a_day(self, words: int) -> Day:
        Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
        written, began = bytes_written(), time.process_time()
        self._hear()
        self._see()
        turns = self._talk(words)
        self._ask()
        self._sleep()
        return Day(
            turns,
            peak=process_counter("status", "VmHWM") * 1024 / 1e6,
            night=process_counter("status", "VmRSS") * 1024 / 1e6,
            written=(bytes_written() - written) / 1e6,
            store=(self._memory.home / STORE_NAME).stat().st_size / 1e6,
            threads=process_counter("status", "Threads"),
            open_files=len(list(Path("/proc/self/fd").iterdir())),
            cpu_seconds=time.process_time() - began,
        )

    def megabytes_an_hour(self, seconds: int, *, listening: bool) -> float:
        room, start, written = quiet_room(seconds), self._time.seconds(), bytes_written()
        for second, audio in enumerate(room):
            time.sleep(max(0.0, start + second + 1 - self._time.seconds()))
            if listening:
                self._feed.put(replace(audio, at=datetime.fromtimestamp(start + second, UTC)))
        return (bytes_written() - written) / 1e6 / seconds * HOUR

    def _hear(self) -> None:
        self._time.skip_to(9)
        clips = itertools.islice(self._clips, CLIPS_A_DAY)
        samples = np.concatenate([np.pad(sound(clip), (0, SAMPLE_RATE)) for clip in clips])
        start = self._time.seconds()
        self._time.skip(len(samples) / SAMPLE_RATE)
        for second, audio in enumerate(seconds_of(samples)):
            self._feed.put(replace(audio, at=datetime.fromtimestamp(start + second, UTC)))
        self._hub.drain(PATIENCE)

    def _see(self) -> None:
        self._time.skip_to(11)
        for pictures in self._pictures:
            self._feed.put(Frame(self._time.now(), next(pictures).read_bytes()))
            self._time.skip(60)
        self._hub.drain(PATIENCE)

    def _talk(self, words: int) -> int:
        self._time.skip_to(14)
        turns = list(self._turns(words))
        start = turns[0].at
        for _, (*batch,) in itertools.groupby(
            turns, lambda turn: (turn.at - start).total_seconds() // SPEECH_WAITS
        ):
            self._time.skip(batch[-1].ended.timestamp() - self._time.seconds())
            self._memory.add(batch)
        return len(turns)

    def _turns(self, words: int) -> Iterator[Turn]:
        ended = self._time.now()
        while words > 0:
            who, text = next(self._lines)
            at, ended = ended, after(ended, len(text.split()) / _WORDS_A_SECOND)
            words -= len(text.split())
            yield Turn(text, ME if who == "Me" else who, at, origin=Origin.HEARD, ended=ended)

    def _ask(self) -> None:
        self._time.skip_to(20)
        self._memory.consolidate()
        question = next(self._questions)
        self._memory.search(question, thorough=True)
        self._memory.ask(question)

    def _sleep(self) -> None:
        self._time.skip_to(23)
        self._hub.drain(PATIENCE)
        deadline = time.monotonic() + PATIENCE
        while uplink.pending(self._memory):
            if time.monotonic() > deadline:
                raise SystemExit("The hub does not sync")
            self._time.skip(HOLD_SECONDS)
            time.sleep(1)
        unload_idle(0)  # the hub's own timer runs in real time


def bytes_written() -> int:
    return process_counter("io", "write_bytes")


def run_hub(
    home: Path, pairing: tuple[str, str], given: argparse.Namespace, out: Connection
) -> None:
    """The month lies in the past, since the cloud's clock does not skip."""
    skipping = SkippingTime((time.time() // DAY - given.days - 1) * DAY)
    with Memory.open(home, clock=skipping.now) as memory:
        uplink.pair(memory, *pairing)
        with running_hub(memory, clock=skipping.clock(), port=0) as hub:
            wearer = Wearer(hub, skipping, given.data)
            for _ in range(given.days):
                out.send(wearer.live_a_day(given.words))
            for listening in (False, True) if given.quiet else ():
                out.send(wearer.megabytes_an_hour(given.quiet, listening=listening))


def watched(hub: BaseProcess, results: Connection, limit: float) -> Iterator[Day | float]:
    while hub.is_alive() or results.poll():
        if results.poll(0.02):
            yield results.recv()
        elif (peak := process_counter("status", "VmHWM", hub.pid) * 1024 / 1e6) > limit:
            raise SystemExit(
                f"The hub was killed at {peak:,.0f} MB, over its limit of {limit:,.0f}"
            )
    if hub.exitcode:
        raise SystemExit(f"The hub ended with status {hub.exitcode}")


def is_flat(days: list[Day], name: str) -> bool:
    """In the first week, libraries load and caches fill."""
    second, last = (median(getattr(day, name) for day in week) for week in (days[7:14], days[-7:]))
    growth = last / second - 1
    print(f"{name}: {second:,.0f} MB in the second week, {last:,.0f} in the last ({growth:+.1%})")
    return growth < MOST_GROWTH


def report(results: Iterator[Day | float], given: argparse.Namespace) -> bool:
    print("day  turns  peak MB  night MB  written MB  store MB  threads  open files  CPU s")
    days = []
    for day in itertools.islice(results, given.days):
        days.append(day)
        print(
            f"{len(days):3} {day.turns:6} {day.peak:8,.0f} {day.night:9,.0f} {day.written:11.1f} "
            f"{day.store:9.1f} {day.threads:8} {day.open_files:11} {day.cpu_seconds:6.0f}",
            flush=True,
        )
    print(f"highest peak: {max(day.peak for day in days):,.0f} MB, of {given.limit:,.0f}")
    print(f"written: {median(day.written for day in days):.1f} MB on the median day")
    flat = [is_flat(days, name) for name in ("night", "peak") if len(days) > 14]
    for written, when in zip(results, ("with nothing to hear", "in a quiet room"), strict=False):
        print(f"written in real time, {when}: {written:.1f} MB an hour", flush=True)
    return all(flat)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--words", type=int, default=1000, help="of talk, each day")
    parser.add_argument("--quiet", type=int, default=180, help="seconds; 0 for none")
    parser.add_argument("--limit", type=float, default=2000, help="MB")
    given = parser.parse_args()
    if given.days < 1 or given.quiet < 0 or not 0 < given.words <= 50_000:
        parser.error("it needs a day or more, 1 to 50,000 --words, and --quiet of 0 or more")
    # Not /tmp, which may be in memory, where the kernel counts no writes.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, embedded(Path(folder)) as cloud:
        with cloud.directory() as directory:
            directory.add_account("wearer")
            pairing = cloud.url, directory.invite("wearer")
        context = get_context("spawn")
        results, out = context.Pipe(duplex=False)
        hub = context.Process(target=run_hub, args=(Path(folder, "hub"), pairing, given, out))
        hub.start()
        try:
            passed = report(watched(hub, results, given.limit), given)
        finally:
            hub.kill()
            hub.join()
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()

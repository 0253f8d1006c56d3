"""A sixteen-hour day with a pendant, sped up: is all that was accepted in memory, once, on time?

    python benchmarks/day.py [--minutes 60] [--kills 20] [--folder FOLDER]

The hub is a process of its own, which reaches the simulated pendant through bleak. Each half of
the day has eight conversations, two hours out of range, and link drops. The kills fall in the
first five hours, in conversations and in transfers. Memory is compared between the ends of the
two halves. It needs Linux, and the extras bumble and piper. The exit status is 1 on a miss.

A line counts as accepted unless the link changed during it, or a kill came within two seconds.
The hub writes live audio once a real second, so a day in real time has more, smaller writes.
"""

import argparse
import asyncio
import random
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from day_hub import HubProcess, SharedTime
from day_speech import Line, Speaker, keywords_in

from lapel import Memory, Record
from lapel_edge.devices import registry
from lapel_sim.omi.firmware import DeviceModel
from lapel_sim.omi.session import WearerPlan, hand_over, meet_hub, wear
from lapel_sim.omi.wearable import Wearable

HOUR = 3600
MORNING = datetime(2025, 3, 1, 7, tzinfo=UTC).timestamp()
CONVERSATIONS = 8
PLAN = WearerPlan(away=((2.5 * HOUR, 4.5 * HOUR),), drop_every=HOUR / 2 + 1)
"""The odd second puts every other drop into a conversation."""
DRIFT = 500
NOT_DURABLE = 2.0
TOLERANCE = 2.0
FAST = float("inf")


@dataclass
class Director:
    """Follows the simulation's time: kills the hub, and notes when capture was at risk."""

    wearable: Wearable
    hub: HubProcess
    time: SharedTime
    due: list[float] = field(default_factory=list)
    risks: list[tuple[float, float]] = field(default_factory=list)
    kills: int = 0
    kills_in_transfers: int = 0
    connections: int = 0
    _streaming: bool = False
    _oldest: int = 0
    _killed_at: float = 0.0

    def on_time(self, now: float) -> None:
        self.time.set(now)
        self.hub.check_alive()
        wearable, ring = self.wearable, self.wearable.firmware.ring
        if wearable.streaming != self._streaming:
            self._streaming, self._oldest = wearable.streaming, ring.oldest
            self.connections += self._streaming
            self.risks.append((now - 0.25, now))
        if wearable.firmware.mtu and not wearable.streaming:
            self.risks.append((now, now))  # connected, so not storing, but not yet heard
        # The hub's promise is in real seconds, so the last ones before a kill are real.
        near = self.due and now >= self.due[0] - NOT_DURABLE - 1 and wearable.in_range
        wearable.speed = 1.0 if near else FAST
        under_way = not ring.records or ring.oldest > self._oldest
        if near and now >= max(self.due[0], self._killed_at + 1) and self._streaming and under_way:
            self.hub.kill()
            self.due.pop(0)
            self.kills, self._killed_at = self.kills + 1, now
            self.kills_in_transfers += bool(ring.records)
            self.risks.append((now - NOT_DURABLE, now))

    def accepted(self, line: Line) -> bool:
        return not any(since <= line.end and line.start <= until for since, until in self.risks)


async def play_half(director: Director, speaker: Speaker, seconds: float, kills: int) -> list[Line]:
    wearable, chance = director.wearable, random.Random(0)
    await meet_hub(wearable)
    lines = [
        line
        for hour in range(1, CONVERSATIONS + 1)
        for line in speaker.talk(hour * HOUR - 5, seconds / CONVERSATIONS)
    ]
    began = wearable.now
    early = [line for line in lines if line.start < 5.5 * HOUR]
    director.due = sorted(began + chance.choice(early).end + chance.random() for _ in range(kills))
    await wear(wearable, speaker.sounds(lines), PLAN)
    await hand_over(wearable, patience=300)
    return [Line(line.keywords, began + line.start, began + line.end) for line in lines]


async def play_day(folder: Path, minutes: float, kills: int) -> tuple[Director, list, list]:
    speaker, time, lines, megabytes = Speaker(seed=0), SharedTime(folder), [], []
    time.set(MORNING)
    async with Wearable(DeviceModel(drift=DRIFT), MORNING, FAST).listening() as wearable:
        with Memory.open(folder / "hub") as memory:
            added = registry.DeviceEntry("pendant", "omi-sim", str(wearable.port), speaker="me")
            registry.add(memory, added)
        director = Director(wearable, HubProcess(folder), time)
        wearable.on_time = director.on_time
        try:
            for count in (kills, 0):
                lines += await play_half(director, speaker, minutes * 30, count)
                draining = asyncio.create_task(director.hub.drained_megabytes())
                await wearable.advance_until(draining.done)
                megabytes.append(draining.result())
        finally:
            director.hub.check_alive()
            director.hub.kill(restart=False)
    return director, lines, megabytes


@dataclass
class Score:
    heard: dict[Line, Counter] = field(default_factory=dict)
    errors: list[float] = field(default_factory=list)
    strays: int = 0


def score(lines: list[Line], turns: list[Record], director: Director) -> Score:
    """A turn is known by its words, wherever it is in time. A part or a mishearing goes by time."""
    by_words, result = {line.keywords: line for line in lines}, Score()
    for turn in turns:
        words, at = keywords_in(turn.text), turn.at.timestamp()
        line = by_words.get(words)
        if line and director.accepted(line):
            result.errors.append(abs(at - line.start))
        elif line is None:
            line = min(lines, key=lambda each: max(each.start - at, at - each.end))
            if not line.start - TOLERANCE <= at <= line.end + TOLERANCE:
                result.strays += 1
                continue
        result.heard.setdefault(line, Counter()).update(set(words) & set(line.keywords))
    return result


def report(director: Director, lines: list[Line], result: Score, megabytes: list[float]) -> bool:
    accepted = [line for line in lines if director.accepted(line)]
    at_risk = [line for line in lines if not director.accepted(line)]
    lost = sum(line not in result.heard for line in accepted)
    doubled = sum(max(words.values(), default=0) > 1 for words in result.heard.values())
    worst, growth = max(result.errors, default=FAST), megabytes[1] / megabytes[0] - 1
    speech = sum(line.end - line.start for line in lines)
    hours, ring = (director.wearable.now - MORNING) / HOUR, director.wearable.firmware.ring
    print(f"{hours:.1f} hours, {speech / 60:.1f} minutes of speech in {len(lines)} lines")
    print(f"{director.kills} kills ({director.kills_in_transfers} in transfers), ", end="")
    print(f"{director.connections} connections, {ring.written} records stored on the pendant")
    print(f"accepted: {len(accepted)} lines, {lost} lost")
    print(
        f"at risk: {len(at_risk)} lines, {sum(e in result.heard for e in at_risk)} kept all or part"
    )
    print(f"doubled: {doubled} lines; stray turns: {result.strays}")
    print(
        f"time error: at most {worst:.2f} s, over {len(result.errors)} turns known by their words"
    )
    print(f"resident memory: {megabytes[0]:.0f} MB, then {megabytes[1]:.0f} MB ({growth:+.1%})")
    print(f"written to disk: {director.hub.bytes_written / 1e6:.1f} MB")
    return not (lost or doubled or result.strays) and worst <= TOLERANCE and growth < 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=60, help="of speech, at most 60")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--folder", type=Path, help="a new one, to keep the hub in")
    arguments = parser.parse_args()
    if not 0 < arguments.minutes <= 60:
        parser.error("--minutes must be above 0, and at most 60")
    if arguments.folder and arguments.folder.exists():
        parser.error(f"{arguments.folder} exists already")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        director, lines, megabytes = asyncio.run(
            play_day(folder, arguments.minutes, arguments.kills)
        )
        with Memory.open(folder / "hub") as memory:
            turns = [each for each in memory.records("episodic") if each.event_type == "utterance"]
    if not report(director, lines, score(lines, turns, director), megabytes):
        raise SystemExit(1)


if __name__ == "__main__":
    main()

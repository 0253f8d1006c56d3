"""A day away from home through the Omi app's route, with outages, resends and a muted hour.

The clock is simulated, and the day is compressed: only its talks have sound, and the pendant's
microphone sleeps between them. Everything else is real, from Opus to the route and Whisper.
"""

import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from day_speech import Line, Speaker, keywords_in
from fastapi.testclient import TestClient

from lapel import Memory, Record
from lapel.memory import IntervalKind
from lapel_edge.capture.http_feed import HttpFeeds
from lapel_edge.pipeline.worker import PipelineWorker
from lapel_edge.spool.clock import Clock
from lapel_edge.spool.context import open_context
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_sim.playback import Sound
from lapel_sim.players.link import LossyLink
from lapel_sim.players.omi_app import OmiApp, Relayed

HOUR = 3600
START = datetime(2026, 3, 14, 8, tzinfo=UTC).timestamp()
TALKS = [hour * HOUR - 25 for hour in range(1, 11)] + [4.5 * HOUR]
"""Each spans a full hour, so the mute begins in one and ends in another."""
SPEECH = 35
MUTE = (4 * HOUR, 5 * HOUR)
OUTAGES = [
    (2 * HOUR - 10, 2 * HOUR + 15),
    (4.4 * HOUR, 4.7 * HOUR),
    (7 * HOUR - 60, 7 * HOUR + 300),
    (9 * HOUR, 9 * HOUR + 600),
]
LOST_ANSWERS = 0.35


@dataclass(frozen=True, slots=True)
class _Link(LossyLink):
    def is_down(self, offset: float) -> bool:
        return any(start <= offset < end for start, end in OUTAGES)


def _with_room_noise(sounds: Iterable[Sound]) -> Iterator[Sound]:
    noise = np.random.default_rng(0)
    for sound in sounds:
        samples = np.frombuffer(sound.pcm, "<i2")
        noisy = samples + noise.normal(0, 20, len(samples))
        yield Sound(sound.offset, noisy.astype("<i2").tobytes())


def play(memory: Memory, sounds: Iterable[Sound]) -> Relayed:
    now = [0.0]
    clock = Clock(wall=lambda: START + now[0], uptime=lambda: now[0], synchronised=lambda: True)
    memory.coverage.mute_range(*(datetime.fromtimestamp(START + each, UTC) for each in MUTE))
    headers = {"Authorization": f"Bearer {HubLogins(memory).add_token('phone')[1]}"}
    with open_context(memory, clock) as context:
        worker = PipelineWorker(context)

        def wait_until(offset: float) -> None:
            while worker.step():
                pass
            now[0] = offset

        client = TestClient(hub_app(memory, HttpFeeds(context), lambda: True), headers=headers)
        link = _Link(LOST_ANSWERS, chance=random.Random(1))
        sent = OmiApp(client, link, wait_until).play(_with_room_noise(sounds))
        worker.hurry.set()
        wait_until(now[0])
    return sent


def score(lines: list[Line], turns: list[Record]) -> dict[str, object]:
    words = [
        (word, turn.at.timestamp() - START) for turn in turns for word in keywords_in(turn.text)
    ]
    times: dict[tuple[str, ...], list[float]] = {}
    for index, (_, at) in enumerate(words):
        times.setdefault(tuple(word for word, _ in words[index : index + 3]), []).append(at)
    counts: Counter[str] = Counter()
    errors: dict[str, list[float]] = {"connected": [0.0], "in an outage": [0.0]}
    for line in lines:
        found = times.get(line.keywords, [])
        if line.end > MUTE[0] and line.start < MUTE[1]:
            counts["muted"] += 1
            counts["muted, but stored"] += bool(found)
            continue
        counts[("not found whole", "once", "doubled")[min(len(found), 2)]] += 1
        if not found:
            near = [t.text for t in turns if abs(t.at.timestamp() - START - line.start) < 12]
            print(f"At {line.start:.0f} s, {line.keywords} is not in {near}")
        # The app waits 10 s for a piece, and up to 35 s for its answer.
        held = any(line.end > start - 45 and line.start < end for start, end in OUTAGES)
        errors["in an outage" if held else "connected"] += [abs(at - line.start) for at in found]
    return {
        "lines": dict(counts),
        "keywords stored": len(words),
        "keywords said outside the mute": 3 * (len(lines) - counts["muted"]),
        "largest error": {name: round(max(each), 1) for name, each in errors.items()},
    }


def main() -> None:
    speaker = Speaker(seed=0)
    lines = [line for start in sorted(TALKS) for line in speaker.talk(start, SPEECH)]
    with tempfile.TemporaryDirectory() as folder, Memory.open(Path(folder)) as memory:
        sent = play(memory, speaker.sounds(lines))
        turns = [each for each in memory.records("episodic") if each.event_type == "utterance"]
        turns.sort(key=lambda each: each.at)
        for gap in memory.coverage.within(IntervalKind.MISSED):
            print(f"A gap of {gap.seconds:.0f} s at {gap.since.timestamp() - START:.0f} s")
        print(json.dumps({**asdict(sent), **score(lines, turns)}, indent=2))


if __name__ == "__main__":
    main()

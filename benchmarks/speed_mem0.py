"""Adding, searching and disk use beside Mem0, on the same turns and in one run.

    python -m benchmarks.speed_mem0 LOCOMO.json [--turns N] [--queries N]

It needs `pip install mem0ai`. Mem0 uses its embedded store and Lapel's embedder, and keeps each
turn verbatim (`infer=False`). Its keyword search needs `fastembed` and its entities need spaCy;
without them it compares vectors alone. The two take turns, so that any other load slows both.
If the file has too few turns, its conversations are held again in later years.
Consolidation, which Mem0's verbatim add does not do, is timed last: on the first 200 turns, with
its models' loading.
"""

import argparse
import importlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.locomo import Conversation, load
from lapel import Memory, Turn
from lapel.models.embedder import Embedder
from lapel.settings import ENGLISH_TEXT_MODEL

_USER = "wearer"
_CONSOLIDATED = 200  # turns


@dataclass(slots=True)
class Stopwatch:
    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)

    def time(self, work: Callable[[], object]) -> None:
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        self.wall.append(time.perf_counter() - wall)
        self.cpu.append(time.process_time() - cpu)

    def milliseconds(self, percentile: int) -> float:
        return 1000 * float(np.percentile(self.wall, percentile))


class _SameEmbedder:
    """Its own instance, so that it gains nothing from the vectors that Lapel has cached.

    Mem0 embeds one text at a time, so each may use every core.
    """

    def __init__(self) -> None:
        self._embedder = Embedder(ENGLISH_TEXT_MODEL)

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return list(self._embedder.embed(text).tolist())


def open_mem0(folder: Path) -> Any:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
    mem0 = importlib.import_module("mem0")  # only now, since it reads those as it loads

    # Mem0 builds these two clients whatever it is asked to do. Neither is ever called.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    embedder = _SameEmbedder()
    width = len(embedder.embed("width"))
    store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": width}
    memory = mem0.Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": str(folder / "history.db"),
            "llm": unused,
            "embedder": unused,
        }
    )
    memory.embedding_model = embedder
    return memory


def sessions(conversations: list[Conversation], turns: int) -> Iterator[list[Turn]]:
    for again in count():
        for session in (each for conversation in conversations for each in conversation.sessions):
            if turns <= 0:
                return
            later = timedelta(days=730 * again)
            yield [replace(turn, at=turn.at and turn.at + later) for turn in session[:turns]]
            turns -= len(session)


def kilobytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure speed and size beside Mem0.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--turns", type=int, default=5882)
    parser.add_argument("--queries", type=int, default=150)
    arguments = parser.parse_args()
    conversations, turns = load(arguments.data), arguments.turns
    questions = list(dict.fromkeys(q.text for each in conversations for q in each.questions))
    questions = questions[:: max(1, len(questions) // arguments.queries)]

    our_adds, their_adds, ours, theirs, reading = (Stopwatch() for _ in range(5))
    with tempfile.TemporaryDirectory() as temporary:
        home, other = Path(temporary, "lapel"), Path(temporary, "mem0")
        other.mkdir()
        mem0 = open_mem0(other)
        with Memory.open(home) as memory:
            for session in sessions(conversations, turns):
                said = [{"role": "user", "name": t.speaker, "content": t.text} for t in session]
                our_adds.time(partial(memory.add, session))
                their_adds.time(partial(mem0.add, said, user_id=_USER, infer=False))
            for text in questions:
                ours.time(partial(memory.search, text))
                theirs.time(partial(mem0.search, text, top_k=10, filters={"user_id": _USER}))
        mem0.vector_store.client.close()
        rows = {
            "add, turns a second": [turns / sum(each.wall) for each in (our_adds, their_adds)],
            "add, CPU ms a turn": [1000 * sum(e.cpu) / turns for e in (our_adds, their_adds)],
            "search median, ms": [each.milliseconds(50) for each in (ours, theirs)],
            "search median, CPU ms": [1000 * float(np.median(e.cpu)) for e in (ours, theirs)],
            "search p95, ms": [each.milliseconds(95) for each in (ours, theirs)],
            "disk, KB a turn": [kilobytes(each) / turns for each in (home, other)],
        }
        print(f"{turns:,} turns, {len(questions)} queries, load {os.getloadavg()[1]:.1f}")
        print(f"{'':21}    Lapel     Mem0  Mem0/Lapel")
        for name, (one, another) in rows.items():
            print(f"{name:21} {one:8.2f} {another:8.2f} {another / one:11.2f}", flush=True)
        sample = min(turns, _CONSOLIDATED)
        with Memory.open(Path(temporary, "sample")) as memory:
            for session in sessions(conversations, sample):
                memory.add(session)
            reading.time(memory.consolidate)
    print(f"{'consolidate, turns/s':21} {sample / sum(reading.wall):8.2f}")
    print(f"{'consolidate, CPU ms':21} {1000 * sum(reading.cpu) / sample:8.2f}")


if __name__ == "__main__":
    main()

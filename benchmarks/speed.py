"""How search scales, on synthetic stores, and what quantising its vectors costs.

    python -m benchmarks.speed LOCOMO.json STORES [--turns N ...] [--fill-only] [--agreement]

STORES keeps the fills between runs, and an interrupted fill goes on where it stopped. A million
turns take 1.5 GB. The sizes take turns at each query, so that any other load slows them all.
"""

import argparse
import os
import resource
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.locomo import Conversation, filled, load, open_store
from benchmarks.speed_fill import SPAN, START, Filler
from benchmarks.speed_mem0 import Stopwatch, kilobytes
from lapel import Memory
from lapel.models.embedder import load_embedder
from lapel.recall.scores import SearchContext
from lapel.recall.search import nearest
from lapel.recall.vector_index import VectorIndexLoader
from lapel.settings import ENGLISH_TEXT_MODEL
from lapel.store import Selection
from lapel.types.vectors import Vector

_TOP = 10
_LARGEST_SCANNED = 100_000


def synthetic(stores: Path, turns: int) -> Memory:
    return filled(stores, f"synthetic-{turns}", [])


def fill(conversations: list[Conversation], stores: Path, sizes: Sequence[int]) -> None:
    with ExitStack() as stack:
        filler = Filler(stack.enter_context(open_store(each, stores)) for each in conversations)
    for turns in sizes:
        with synthetic(stores, turns) as memory:
            filler.fill(memory, turns)


def alone(stores: Path, turns: int, questions: Sequence[str]) -> tuple[float, float]:
    """The seconds of a new process's first search, and its peak resident megabytes."""
    watch = Stopwatch()
    with synthetic(stores, turns) as memory:
        for text in questions:
            watch.time(partial(memory.search, text, now=START + SPAN))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return watch.wall[0], peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def agreement(memory: Memory, vectors: dict[int, Vector], questions: Sequence[str]) -> float:
    """The share of an exact scan's top ten that the index also puts in its top ten."""
    embedder, selection = load_embedder(ENGLISH_TEXT_MODEL), Selection(outdated=True)
    catalogue = VectorIndexLoader(memory.store).current(embedder.model)
    view = SearchContext(memory.store, embedder, catalogue, selection, catalogue.allowed(selection))
    numbers, matrix = np.array(list(vectors)), np.array(list(vectors.values()))
    same = 0
    for text in questions:
        exact, found = matrix @ embedder.embed(text), nearest(view, text, _TOP)
        top = found.numbers[np.argsort(-found.scores)[:_TOP]]
        # Records with the same text tie, and either will do.
        same += np.sum(exact[np.searchsorted(numbers, top)] >= np.sort(exact)[-_TOP] - 1e-6)
    return same / (_TOP * len(questions))


def real_agreement(conversations: list[Conversation], stores: Path, asked: Sequence[str]) -> float:
    """On one store of all the real turns, against vectors that were never quantised."""
    sessions = (session for each in conversations for session in each.sessions)
    embedder = load_embedder(ENGLISH_TEXT_MODEL)
    with filled(stores, "together", sessions) as memory:
        texts = memory.store.texts(range(memory.store.sketches.highest() + 1))
        return agreement(memory, {n: embedder.embed(texts[n]) for n in sorted(texts)}, asked)


def synthetic_agreement(memory: Memory, questions: Sequence[str]) -> float:
    """Against a float scan of the stored vectors, which are these records' only ones."""
    every = range(memory.store.sketches.highest() + 1)
    vectors = memory.store.vectors.numbered(every, ENGLISH_TEXT_MODEL)
    return agreement(memory, dict(sorted(vectors.items())), questions)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how search scales.")
    parser.add_argument("data", type=Path)
    parser.add_argument("stores", type=Path)
    parser.add_argument("--turns", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--fill-only", action="store_true")
    parser.add_argument("--agreement", action="store_true", help="measure the quantised index")
    arguments = parser.parse_args()
    conversations, stores, sizes = load(arguments.data), arguments.stores, arguments.turns
    questions = list(dict.fromkeys(q.text for each in conversations for q in each.questions))
    questions = questions[:: max(1, len(questions) // arguments.queries)]
    fill(conversations, stores, sizes)
    if arguments.fill_only:
        return
    if arguments.agreement:
        print(f"real turns: {real_agreement(conversations, stores, questions):.1%} of the top ten")
        for turns in (each for each in sizes if each <= _LARGEST_SCANNED):
            with synthetic(stores, turns) as memory:
                print(f"{turns:,} synthetic turns: {synthetic_agreement(memory, questions):.1%}")
        return

    # Before this process grows, since a child's peak starts from its parent's size.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        fresh = [pool.submit(alone, stores, turns, questions).result() for turns in sizes]
    watches, disks = [Stopwatch() for _ in sizes], []
    with ExitStack() as stack:
        memories = [stack.enter_context(synthetic(stores, turns)) for turns in sizes]
        for memory in memories:
            memory.search("warming up")
            disks.append(kilobytes(memory.store.database.path.parent))
        for text in questions:
            for memory, watch in zip(memories, watches, strict=True):
                load_embedder(ENGLISH_TEXT_MODEL).clear_cache()
                watch.time(partial(memory.search, text, now=START + SPAN))

    print(f"synthetic fill, {len(questions)} queries, load {os.getloadavg()[0]:.1f}")
    print("    turns  median ms  p95 ms  p95 ratio  first search s  resident MB  KB a turn")
    for turns, watch, (first, resident), disk in zip(sizes, watches, fresh, disks, strict=True):
        median, p95 = watch.milliseconds(50), watch.milliseconds(95)
        print(
            f"{turns:9,} {median:10.1f} {p95:7.1f} {p95 / watches[0].milliseconds(95):10.2f}"
            f" {first:15.1f} {resident:12.0f} {disk / turns:10.2f}"
        )


if __name__ == "__main__":
    main()

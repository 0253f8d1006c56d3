"""How fast a backlog drains through the embedded broker, and what it costs on the wire.

    python -m benchmarks.backlog [--turns 50000]

The baseline is the manager's own store taking the same records directly, in transactions as large
as the batches were. Then a second hub is filled from the cloud. Each side is a process of its own.
The turns are seeded made-up words, and the vectors random, which compress worse than real ones.
"""

import argparse
import math
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

import numpy as np

from lapel import Kind, Memory, Record
from lapel.store import Store
from lapel.sync import Direction
from lapel.types.kinds import Episode, EventType
from lapel.types.vectors import Vector
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.doctor.speed import peak_megabytes

START = datetime(2026, 1, 1, tzinfo=UTC)
DIMENSIONS = 384
LEAST_RATIO = 0.5
MOST_BYTES = 1000

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes_before: float
    megabytes: float


def made(count: int) -> Iterator[tuple[Record, Vector]]:
    random = np.random.default_rng(7)
    letters = list("etaoinshrdlucmfwypvbgk")
    words = ["".join(random.choice(letters, random.integers(2, 9))) for _ in range(20_000)]
    conversation = ""
    for number in range(count):
        conversation = conversation if number % 25 else random.bytes(8).hex()
        ranks = random.zipf(1.2, random.integers(5, 40)) % len(words)
        record = Record(
            id=random.bytes(8).hex(),
            kind=Kind.EPISODIC,
            text=" ".join(words[rank] for rank in ranks),
            fields=Episode(EventType.UTTERANCE),
            at=START + timedelta(seconds=50 * number + random.random()),
            speaker=("me", "unknown")[number % 2],
            conversation=conversation,
            ref="pin",
        )
        yield record, random.standard_normal(DIMENSIONS, dtype=np.float32)


def write(store: Store, count: int, at_once: int) -> float:
    """Returns the seconds that the store took, without those of making the records."""
    records, seconds = made(count), 0.0
    while batch := list(islice(records, at_once)):
        began = time.perf_counter()
        with store.transaction():
            for record, vector in batch:
                store.put(record, vector=vector)
        seconds += time.perf_counter() - began
    return seconds


def fill(home: Path, count: int) -> None:
    with Memory.open(home) as memory:
        write(memory.store, count, 5000)


def take_directly(data: Path, count: int, at_once: int) -> float:
    with Directory(data) as directory:
        directory.add_account("direct")
        return write(directory.memory("direct").store, count, at_once)


def drain(home: Path, url: str, code: str, count: int) -> Run:
    with Memory.open(home) as memory:
        uplink.pair(memory, url, code)
        before, cpu, began = peak_megabytes(), time.process_time(), time.perf_counter()
        report = uplink.sync(memory)
        seconds = time.perf_counter() - began
        assert report.sent + report.received == count == sum(memory.counts().values())
        return Run(seconds, time.process_time() - cpu, before, peak_megabytes())


def serve(data: Path, pipe: Connection) -> None:
    """Gives two invitations. Then, for each True, what has crossed the broker and been stored."""
    crossed = Counter[str]()

    def tap(topic: str, payload: bytes) -> None:
        crossed.update(bytes=len(payload), batches=bool(Direction.UP.hub_in(topic)))

    with running_cloud(data, tap=tap) as cloud:
        cloud.directory.add_account("ana")
        replica = cloud.directory.memory("ana")
        pipe.send((cloud.url, cloud.directory.invite("ana"), cloud.directory.invite("ana")))
        while pipe.recv():
            pipe.send((crossed, sum(replica.counts().values()), peak_megabytes()))


def apart(work: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def measure(folder: Path, count: int) -> bool:
    apart(fill, folder / "hub", count)
    ours, theirs = get_context("spawn").Pipe()
    cloud = get_context("spawn").Process(target=serve, args=(folder / "cloud", theirs))
    cloud.start()
    theirs.close()
    try:
        url, first, second = ours.recv()
        up = apart(drain, folder / "hub", url, first, count)
        ours.send(True)
        crossed, stored, cloud_megabytes = ours.recv()
        assert stored == count
        down = apart(drain, folder / "second", url, second, count)
    finally:
        ours.send(False)
        cloud.join()
    at_once = math.ceil(count / crossed["batches"])
    direct = apart(take_directly, folder / "direct", count, at_once)

    ratio, each = direct / up.seconds, crossed["bytes"] / count
    print(f"{count:,} turns, in {crossed['batches']:,} batches of about {at_once}")
    print(f"Directly  {count / direct:8,.0f} a second")
    for name, run in (("Up", up), ("Down", down)):
        print(
            f"{name:9} {count / run.seconds:8,.0f} a second; the hub took {run.cpu_seconds:.1f} s "
            f"of CPU, and peaked at {run.megabytes:.0f} MB, from {run.megabytes_before:.0f}"
        )
    print(f"The cloud peaked at {cloud_megabytes:.0f} MB while it took them")
    print(f"Up is {ratio:.0%} of the direct rate (target {LEAST_RATIO:.0%})")
    print(f"{each:.0f} bytes a turn, with the replies (target {MOST_BYTES:,})")
    return bool(ratio >= LEAST_RATIO and each <= MOST_BYTES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=50_000)
    with tempfile.TemporaryDirectory() as folder:
        met = measure(Path(folder), parser.parse_args().turns)
    raise SystemExit(0 if met else 1)


if __name__ == "__main__":
    main()

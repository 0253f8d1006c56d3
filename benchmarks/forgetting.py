"""How long forgetting takes with 100,000 records, as a ratio to 10,000.

    python -m benchmarks.forgetting [--records SMALL LARGE] [--stores FOLDER]

Both hubs get the same few conversations, which are then previewed and forgotten, so only the size
of the store differs. The times are CPU time: medians for the previews, and one run for each
erasure, its scrub, and the filing again of turns that stay. FOLDER keeps the fills between runs.
Last, a fact that was said 250 and 1,000 times is forgotten. It exits with 1 if the preview for a
person has a ratio above 2.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.pages_fill import fill
from lapel import Kind, Memory, Turn
from lapel.memory.erasures import Target

TARGET = 2
PERSON = "Ingrid Halvorsen"
_NOW = datetime(2026, 6, 1, tzinfo=UTC)
_DAY = timedelta(days=1)
_PREVIEWS = 7
_REPEATS = (250, 1000)
_WITH_PERSON = [
    ("me", f"My sister {PERSON} lives in Tromso"),
    (PERSON, "I work at the aquarium"),
    ("me", "I will send Ingrid the photos on Friday"),
    (PERSON, "The ferry leaves at nine"),
    ("me", "Ingrid's dog is called Pippin"),
]


def cpu_ms(action: Callable[..., object], **arguments: Any) -> float:
    started = time.process_time()
    action(**arguments)
    return 1000 * (time.process_time() - started)


def copy_of_fill(folder: Path, records: int, scratch: Path) -> Path:
    home = folder / str(records)
    if not home.exists():
        with Memory.open(home) as memory:
            fill(memory, records, _NOW)
    return shutil.copytree(home, scratch / f"copy-{records}")


def add_targets(memory: Memory) -> dict[str, dict[str, Any]]:
    """The arguments of `forget`, for each kind of thing that can be forgotten."""
    for day in range(1, 21):
        memory.add([Turn(text, who, at=_NOW + day * _DAY) for who, text in _WITH_PERSON])
    days = [_NOW + day * _DAY for day in (30, 31, 32)]
    walks = [
        memory.add([Turn(f"We walked {n} miles along the canal", at=at) for n in range(2, 22)])
        for at in days
    ]
    return {
        "a person": {"person": PERSON},
        "a record": {"id": walks[0][0].id},
        "a conversation": {"conversation": walks[1][0].conversation},
        "a time": {"since": days[2], "until": days[2] + _DAY},
    }


def measure(home: Path) -> dict[str, tuple[int, float]]:
    """For each step, how many records it erases and how long it takes."""
    figures = {}
    with Memory.open(home) as memory:
        targets = add_targets(memory)
        counts = {e: len(memory.forget(**targets[e], dry_run=True).erased) for e in targets}
        for what, target in targets.items():
            times = [cpu_ms(memory.forget, **target, dry_run=True) for _ in range(_PREVIEWS)]
            figures[f"Preview of {what}"] = counts[what], statistics.median(times)
        for what, target in targets.items():
            erasing = cpu_ms(memory.erasures.forget, target=Target(**target))
            figures[f"Erasing {what}"] = counts[what], erasing
            figures[f"Scrub after {what}"] = counts[what], cpu_ms(memory.store.scrub)
            figures[f"Refiling after {what}"] = counts[what], cpu_ms(memory.catch_up)
    return figures


def measure_repeats(home: Path, repeats: int) -> tuple[float, float]:
    """The preview and the whole forgetting of a fact that is said so often, beside another."""
    with Memory.open(home) as memory:
        moments = (_NOW + timedelta(seconds=n) for n in range(repeats))
        memory.add([Turn("Ana lives in Porto. Tom works at the zoo.", at=at) for at in moments])
        (fact,) = (each for each in memory.records(Kind.SEMANTIC) if "Porto" in each.text)
        assert len(fact.sources) == repeats
        return cpu_ms(memory.forget, id=fact.id, dry_run=True), cpu_ms(memory.forget, id=fact.id)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--stores", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        homes = [copy_of_fill(options.stores or scratch, n, scratch) for n in options.records]
        small, large = map(measure, homes)
        for step, (erased, before) in small.items():
            after = large[step][1]
            print(
                f"{step:30} {erased:4} erased {before:7.1f} {after:7.1f} ms {after / before:5.1f}"
            )
        for repeats in _REPEATS:
            preview, erasure = measure_repeats(scratch / f"said-{repeats}", repeats)
            print(
                f"A fact said {repeats} times: preview {preview:.0f} ms, erasure {erasure:.0f} ms"
            )
    return int(large["Preview of a person"][1] > TARGET * small["Preview of a person"][1])


if __name__ == "__main__":
    raise SystemExit(main())

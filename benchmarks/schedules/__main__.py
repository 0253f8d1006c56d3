import argparse
import sys
import time
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from benchmarks import schedules
from benchmarks.schedules import meaning
from benchmarks.schedules.facts import FACT_ACTS
from benchmarks.schedules.ledger import BrokenPromiseError
from benchmarks.schedules.nodes import disks
from benchmarks.schedules.world import ACTS, FAULTS, STEPS, World

_SHARE = 100
_SHOWN = 12


@dataclass(slots=True)
class Outcome:
    tally: Counter[str] = field(default_factory=Counter)
    broken: dict[int, str] = field(default_factory=dict)
    cpu_seconds: float = 0


def run(seeds: range, steps: int, without: Collection[str]) -> Outcome:
    outcome, began = Outcome(), time.process_time()
    with disks() as made:
        for seed in seeds:
            world = World(made, seed, without=without)
            try:
                world.run(steps)
            except BrokenPromiseError as error:
                outcome.broken[seed] = error.promise
            except Exception as error:  # noqa: BLE001  (it is reported, with its seed)
                outcome.broken[seed] = f"raised {type(error).__name__}"
            outcome.tally += world.tally
    outcome.cpu_seconds = time.process_time() - began
    return outcome


def replay(seed: int, steps: int, without: Collection[str]) -> None:
    with disks() as made:
        World(made, seed, without=without, trace=print).run(steps)
    print("Every promise holds.")


def report(count: int, outcomes: list[Outcome]) -> int:
    for name, times in sorted(sum((each.tally for each in outcomes), Counter()).items()):
        print(f"{times:>10,}  {name}")
    broken = {seed: promise for each in outcomes for seed, promise in each.broken.items()}
    cpu = sum(each.cpu_seconds for each in outcomes)
    print(f"{count:,} schedules in {cpu:.0f} s of CPU; {len(broken):,} broke a promise.")
    for promise, times in Counter(broken.values()).most_common():
        seeds = [str(seed) for seed in broken if broken[seed] == promise]
        print(f"{times:>10,}  {promise}: seeds {' '.join(seeds[:_SHOWN])}")
    return 1 if broken else 0


def main() -> int:
    parser = argparse.ArgumentParser(
        description=schedules.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--steps", type=int, default=STEPS, help="of each schedule")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--replay", type=int, metavar="SEED", help="print each step of one")
    parser.add_argument(
        "--without",
        nargs="+",
        default=[],
        choices=[*ACTS, *FACT_ACTS, *FAULTS, *meaning.ACTS],
        metavar="ACT_OR_FAULT",
    )
    given = parser.parse_args()
    if given.replay is not None:
        replay(given.replay, given.steps, given.without)
        return 0
    seeds = range(given.first, given.first + given.count)
    shares = [seeds[at : at + _SHARE] for at in range(0, len(seeds), _SHARE)]
    work = partial(run, steps=given.steps, without=given.without)
    with ProcessPoolExecutor(given.jobs) as pool:
        return report(len(seeds), list(pool.map(work, shares)))


if __name__ == "__main__":
    sys.exit(main())

"""The measures, their targets, and the table that reports them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Measure:
    name: str
    target: str = ""
    counts_faults: bool = False
    """Its rate is of what went wrong, so lower is better."""


@dataclass(frozen=True, slots=True)
class Result:
    measure: Measure
    right: bool
    case: str


def report(results: Iterable[Result], *, misses: bool) -> None:
    by_measure: dict[Measure, list[Result]] = defaultdict(list)
    for result in results:
        by_measure[result.measure].append(result)
    print(f"{'measure':<44}{'count':>12}{'rate':>9}  target")
    for measure, own in by_measure.items():
        counted = sum(result.right != measure.counts_faults for result in own)
        count = f"{counted}/{len(own)}"
        print(f"{measure.name:<44}{count:>12}{counted / len(own):>9.1%}  {measure.target}".rstrip())
    if misses:
        for measure, own in by_measure.items():
            for result in own:
                if not result.right:
                    print(f"{measure.name}: {result.case!r}")

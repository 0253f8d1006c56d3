"""Scores the gate and the local reasoner on held-out, model-labelled cases."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.filing.locomo import score_locomo
from benchmarks.filing.masking import score_lookalikes, score_secrets
from benchmarks.filing.routing import score_filing
from benchmarks.filing.scores import Result, report
from benchmarks.filing.scripts import CASES
from benchmarks.filing.updating import score_changes, score_compatible
from lapel.errors import LapelError

_SUITES = (score_secrets, score_lookalikes, score_filing, score_changes, score_compatible)


def _results(options: argparse.Namespace) -> Iterator[Result]:
    for suite in _SUITES:
        yield from suite(options.language, options.limit)
    if options.spoken:
        from benchmarks.filing.spoken import score_spoken  # Piper is an optional extra

        yield from score_spoken(options.limit)
    if options.locomo:
        yield from score_locomo(options.locomo, options.limit)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.filing", description=__doc__)
    languages = sorted(path.parent.name for path in CASES.glob("*/filing.toml"))
    parser.add_argument("--language", choices=languages, default="en")
    parser.add_argument("--spoken", action="store_true", help="also speak the English secrets")
    parser.add_argument("--locomo", type=Path, metavar="PATH", help="LoCoMo's JSON file")
    parser.add_argument("--limit", type=int, help="cases a suite; sessions a LoCoMo conversation")
    parser.add_argument("--misses", action="store_true", help="list them; do not tune on them")
    options = parser.parse_args()
    if options.limit is not None and options.limit < 1:
        parser.error("--limit must be at least 1")
    if options.locomo and not options.locomo.is_file():
        parser.error(f"{options.locomo} is not a file")
    try:
        report(_results(options), misses=options.misses)
    except LapelError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()

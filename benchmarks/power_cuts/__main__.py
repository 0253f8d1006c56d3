"""Cut a hub's power and fail its writes, and check that nothing accepted is lost or doubled.

    python -m benchmarks.power_cuts [SCENARIO ...] [--most N] [--seed N] [--without FUNCTION]

It needs Linux and a C compiler. `preload.c` logs the changes that the real code makes to its files,
`disk.py` builds from that log what a power cut may leave, and a hub is started on the result.
"""

import argparse
import logging
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.power_cuts.log import LIBRARY, preloading
from benchmarks.power_cuts.scenarios import SCENARIOS
from benchmarks.power_cuts.trials import AFTER_KILL, CUTS, FAILURES, IN_RECOVERY, Trials


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", help=f"by default all: {', '.join(SCENARIOS)}")
    parser.add_argument("--most", type=int, help="sample so many moments of each sort")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["cuts", "recovery", "writes"])
    parser.add_argument("--without", metavar="FUNCTION", help="remove this function's fsync")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - SCENARIOS.keys():
        parser.error(f"no such scenario: {', '.join(unknown)}")
    return arguments


def _remove_fsync(function: str) -> None:
    real = os.fsync
    os.fsync = lambda file: None if sys._getframe(1).f_code.co_name == function else real(file)


def _try(name: str, root: Path, arguments: argparse.Namespace) -> Trials:
    trials = Trials(SCENARIOS[name], root, arguments.seed, arguments.most)
    if arguments.only in (None, "cuts"):
        trials.cut_power()
    if arguments.only in (None, "recovery"):
        trials.cut_recovery()
    if arguments.only in (None, "writes"):
        trials.fail_writes()
    return trials


def _report(name: str, counts: Counter[str]) -> None:
    sorts = CUTS, IN_RECOVERY, AFTER_KILL, FAILURES, "faults"
    print(f"{name}: " + ", ".join(f"{counts[sort]} {sort}" for sort in sorts), flush=True)


def main() -> int:
    arguments = _arguments()
    with TemporaryDirectory(prefix="power-cuts-") as scratch:
        if LIBRARY not in os.environ:
            again = [sys.executable, "-m", __package__, *sys.argv[1:]]
            return subprocess.run(again, env=preloading(Path(scratch)), check=False).returncode
        logging.disable()  # the hub warns of each failed write
        os.environ.pop("LAPEL_PASSPHRASE", None)
        if arguments.without:
            _remove_fsync(arguments.without)
        total: Counter[str] = Counter()
        for name in arguments.scenarios or SCENARIOS:
            trials = _try(name, Path(scratch).resolve() / "disk", arguments)
            for fault in trials.faults:
                print(f"  {fault}")
            _report(name, counts := trials.counts + Counter(faults=len(trials.faults)))
            total += counts
        _report("all", total)
        return 1 if total["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())

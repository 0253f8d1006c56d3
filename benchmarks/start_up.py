"""The CPU time of `lapel status`, `search` and `ask`, beside that of an earlier release.

    python -m benchmarks.start_up BASELINE [--runs 5]

BASELINE is a folder with that release's source, as from `git archive COMMIT | tar -x -C BASELINE`.
Each version gets a hub of its own. A command is charged with what the hub spends meanwhile, so this
needs Linux.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

PACKAGES = ("shared", "edge", "cloud", "simulators", "firmware_bridge")
NOTES = ("I keep my passport in the desk drawer", "Emily has moved to Chicago")
COMMANDS = (["status"], ["search", "passport"], ["ask", "Where has Emily moved to?"])


class Version:
    def __init__(self, source: Path, folder: Path) -> None:
        self._variables = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(source.resolve() / each) for each in PACKAGES),
            "PYTHONPYCACHEPREFIX": str(folder.with_name("bytecode")),
            "PYTHONDONTWRITEBYTECODE": "",
            "LAPEL_HOME": str(folder),
        }
        self._hub: subprocess.Popen[bytes] | None = None
        for note in NOTES:
            self.seconds(["remember", note])

    def seconds(self, arguments: Sequence[str]) -> float:
        before = self._used()
        with self._start(arguments) as process:
            process.communicate()
        assert process.returncode == 0, arguments
        return self._used() - before

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._start(["run", "--port", "0"]) as self._hub:
            try:
                self._hub.stdout.readline()
                yield
            finally:
                self._hub.terminate()
                self._hub.communicate()
        self._hub = None

    def _start(self, arguments: Sequence[str]) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "lapel_edge", *arguments]
        return subprocess.Popen(
            command, env=self._variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )

    def _used(self) -> float:
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        if self._hub:
            fields = Path(f"/proc/{self._hub.pid}/stat").read_text().rpartition(")")[2].split()
            seconds += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        return seconds


def compare(versions: Sequence[Version], command: Sequence[str], hub: str, runs: int) -> None:
    first, *rest = ([each.seconds(command) for each in versions] for _ in range(1 + runs))
    old, new = (statistics.median(column) for column in zip(*rest, strict=True))
    cells = f"{old:.2f} s | {new:.2f} s | {new / old:.2f} | {first[1]:.2f} s"
    print(f"| `{command[0]}` | {hub} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        old = Version(arguments.baseline, Path(folder, "old"))
        new = Version(Path(__file__).parents[1], Path(folder, "new"))
        print(
            "| Command | Hub | Baseline | Now | Ratio | Now, the first time |\n" + "|---" * 6 + "|"
        )
        for version in (old, new):
            version.seconds(["status"])  # writes the bytecode
        compare([old, new], ["status"], "Stopped", arguments.runs)
        with old.running(), new.running():
            for command in COMMANDS:
                compare([old, new], command, "Running", arguments.runs)


if __name__ == "__main__":
    main()

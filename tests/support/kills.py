"""Runs a change on copies of a hub, and kills each run one step later than the last."""

import os
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

from lapel.maintenance.repair.repair import repair
from lapel.store.keys import KeyFile
from lapel.store.sqlite import SqliteDatabase
from lapel_edge.service.key_rotation import rekey

_CHANGES = {
    "rekey": lambda home: rekey(home, None),
    "repair": lambda home: repair(home, None),
    "passphrase": lambda home: KeyFile.for_home(home).set_passphrase("new", "old"),
}
_STEPS = ("os.rename", "os.remove", "os.rmdir", "os.utime", "tempfile.mkstemp")


def killed_copies(change, home):
    """The last is of the run that ended by itself."""
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", __name__, change, home], check=True, cwd=root)
    return sorted(home.parent.glob("killed-*"))


def _die_at(last):
    steps, run = count(), SqliteDatabase.run

    def step(is_one):
        if is_one and next(steps) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    def running(database, sql, *parameters):
        step(sql.startswith("INSERT INTO secrets") or "delete-all" in sql)
        run(database, sql, *parameters)

    SqliteDatabase.run = running
    sys.addaudithook(lambda event, _: step(event in _STEPS))


def _main(change, home):
    for last in count():
        copy = shutil.copytree(home, home.parent / f"killed-{last:03}")
        if not (child := os.fork()):
            _die_at(last)
            _CHANGES[change](copy)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    _main(sys.argv[1], Path(sys.argv[2]))

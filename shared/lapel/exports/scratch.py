"""A hidden folder for an export that is being written, which does not outlive its writer."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = ".lapel-export-"
_REMOVER = 'trap "" HUP INT TERM; read -r _; rm -rf -- "$0"'


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A killed process cleans nothing up, so a shell waits for this one's pipe to close.

    What a power cut leaves is removed by the next export into that folder.
    """
    for left in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(left):
            if any(left.iterdir()):  # or else another export may be about to lock it
                shutil.rmtree(left)
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(dir=parent, prefix=_PREFIX))
        command = ["/bin/sh", "-c", _REMOVER, str(folder)]
        stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        )
        with suppress(OSError):  # some network drives have no locks
            stack.enter_context(_locked(folder, wait=True))
        yield folder


@contextmanager
def _locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)

"""The ledgers of one hub or cloud in a folder: the original's, then one for each restored copy.

Nothing tells a trial restore from a real one, except that the original goes on working after a
trial. So a copy writes only a ledger of its own, and one that is still in use deletes later ones.
"""

import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from lapel.memory.ledger.contents import SUFFIX

_RESTORED = re.compile(r"\.restored-(\d+)-\w+")


def lineage(ledger: Path) -> list[Path]:
    """The same owner's ledgers in that folder, the original's first."""
    found = ledger.parent.glob(f"{_owner(ledger)}*{SUFFIX}")
    return sorted((each for each in found if _owner(each) == _owner(ledger)), key=_rank)


def next_in_line(ledger: Path) -> Path:
    number = max(map(_rank, lineage(ledger)), default=0) + 1
    return ledger.with_name(f"{_owner(ledger)}.restored-{number}-{secrets.token_hex(3)}{SUFFIX}")


def is_dropped(ledger: Path) -> bool:
    """Whether a restored copy's ledger was deleted. False if its disk is only unplugged."""
    return _rank(ledger) > 0 and not ledger.exists() and bool(lineage(ledger))


def drop_later(ledger: Path) -> None:
    with suppress(OSError):
        for each in lineage(ledger):
            if _rank(each) > _rank(ledger):
                (shutil.rmtree if each.is_dir() else Path.unlink)(each)


def _owner(ledger: Path) -> str:
    return ledger.name.partition(".")[0]


def _rank(ledger: Path) -> int:
    found = _RESTORED.search(ledger.name)
    return int(found[1]) if found else 0

"""Who the hub is to its cloud: pairing, unpairing, a link that has ended, and clones."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from filelock import FileLock

from lapel import Memory, SyncError
from lapel.memory import STORE_NAME
from lapel.sync import Pairing
from lapel.sync.pairing import checked_hub_name
from lapel.system.tls import read_ca
from lapel_edge.uplink.pairing_client import (
    LinkEndedError,
    NoCopyError,
    apply,
    ask_for_copy,
    leave,
)

_log = logging.getLogger(__name__)

LAST_SETTLED = "last_settled"
HELD_BACK = "sync_held_back"
_ENDED = "sync_ended"
"""The id that the cloud, when it last answered, did not know."""
_COPY_NONCE = "sync_copy_nonce"
_NO_COPY = "sync_no_copy"
_CLONED = (
    "Another hub seems to sync under this one's id, as a copy of its card would, so every sync "
    "sends everything"
)


class LinkState(StrEnum):
    PAIRED = "paired"
    ENDED = "ended"
    """The cloud does not know the hub. It keeps asking, in case that was the cloud's mistake."""
    UNPAIRED = "unpaired"


def pairing(memory: Memory) -> Pairing | None:
    return memory.sync.pairing()


def link_state(memory: Memory) -> LinkState | None:
    """None if the hub has never been paired."""
    if paired := pairing(memory):
        return LinkState.ENDED if memory.state.get(_ENDED) == paired.hub else LinkState.PAIRED
    return LinkState.UNPAIRED if memory.sync.latest_pairing() else None


def sole_sync(memory: Memory) -> FileLock:
    return FileLock(memory.home / f"{STORE_NAME}.sync.lock", mode=0o600)


def pair(
    memory: Memory,
    url: str,
    code: str,
    *,
    ca: Path | None = None,
    allow_plain_text: bool = False,
    name: str | None = None,
) -> Pairing:
    """Trade a one-time code for this hub's credentials, and queue all that may sync.

    That ends its former identity. Without a `name` it keeps the one it had, or is numbered.
    """
    url, trusted = url.strip().rstrip("/"), read_ca(ca) if ca else None
    if name is not None:
        name = checked_hub_name(memory.sync.masked(checked_hub_name(name)))
    with sole_sync(memory):
        former = None if memory.sync.seems_cloned() else memory.sync.latest_pairing()
        granted = apply(
            url, code, trusted, allow_plain_text=allow_plain_text, name=name, former=former
        )
        _adopt(memory, granted)
        note_settled(memory)
    if former and former.url != url and former.account != granted.account:
        leave(former)
    return granted


def unpair(memory: Memory) -> bool:
    """Stop syncing, and tell the cloud. Returns whether the hub's login is known to have ended.

    Calling it again tells a cloud that was away. An id that a clone uses too is left to that clone.
    """
    with sole_sync(memory):
        former = memory.sync.latest_pairing()
        if former is None:
            raise SyncError("This hub is not paired with a cloud")
        memory.sync.unpair()
        memory.keep_ledger()
    return not memory.sync.seems_cloned() and leave(former)


def own_pairing(memory: Memory, shared: Pairing) -> Pairing:
    """The pairing to sync with: a new one, if this hub is a clone and the cloud gives it one."""
    if not memory.sync.seems_cloned():
        return shared
    nonce = memory.state.get(_COPY_NONCE) or secrets.token_hex(16)
    memory.state.set(_COPY_NONCE, nonce)
    try:
        own = ask_for_copy(shared, nonce, memory.sync.position())
    except LinkEndedError:
        raise
    except SyncError as error:
        memory.state.set(_NO_COPY, str(error))
        if isinstance(error, NoCopyError):
            memory.state.set(_COPY_NONCE, "")
        return shared
    if own is None:
        memory.state.set(_COPY_NONCE, "")
        return shared
    _adopt(memory, own)
    _log.warning(
        "This hub shared its id with a copy of its card, and now syncs as %r: "
        "confirm it on the cloud's Devices page",
        own.name,
    )
    return own


def clone_warning(memory: Memory) -> str | None:
    if not memory.sync.seems_cloned():
        return None
    reason = memory.state.get(_NO_COPY) or "One of the two is about to get an id of its own"
    return f"{_CLONED}. {reason}"


@contextmanager
def noticing_the_end(memory: Memory) -> Iterator[None]:
    """Note it if, in this block, the cloud says that it does not know the hub."""
    try:
        yield
    except LinkEndedError:
        if (paired := pairing(memory)) and link_state(memory) is LinkState.PAIRED:
            memory.state.set(_ENDED, paired.hub)
        raise


def note_accepted(memory: Memory) -> None:
    if memory.state.get(_ENDED):
        memory.state.set(_ENDED, "")


def note_settled(memory: Memory) -> None:
    memory.state.set(LAST_SETTLED, str(memory.now().timestamp()))


def _adopt(memory: Memory, new: Pairing) -> None:
    memory.sync.adopt(new)
    for key in (HELD_BACK, _COPY_NONCE, _NO_COPY):
        memory.state.set(key, "")
    memory.keep_ledger()

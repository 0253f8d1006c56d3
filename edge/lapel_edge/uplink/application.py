"""Pairing this hub with a cloud."""

from pathlib import Path

from lapel import Memory
from lapel.sync import Pairing, adopt
from lapel.trust import read_ca
from lapel_edge.uplink.asking import apply
from lapel_edge.uplink.commands import note_settled, sole_sync


def pair(
    memory: Memory, url: str, code: str, *, ca: Path | None = None, allow_plain_text: bool = False
) -> Pairing:
    """Trade a one-time code for this hub's credentials, and queue all that may sync."""
    trusted = read_ca(ca) if ca else None
    granted = apply(url.strip().rstrip("/"), code, trusted, allow_plain_text=allow_plain_text)
    with sole_sync(memory):
        adopt(memory.store, granted)
        note_settled(memory)
    return granted

"""Filling the hub's next batch from its outbox."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from lapel.sync.messages import FULL_BYTES, MAX_CHANGES, MAX_RECORD_BYTES, Load
from lapel.sync.outbox import Entry
from lapel.sync.parts import Upload


@dataclass(frozen=True, slots=True)
class Large:
    """A record that goes in parts, one with each batch."""

    entry: Entry
    upload: Upload


@dataclass(slots=True)
class Packed:
    entries: list[Entry] = field(default_factory=list)
    load: Load = field(default_factory=Load)
    large: Large | None = None
    unsendable: list[Entry] = field(default_factory=list)
    is_last: bool = True
    """Whether nothing else was ready."""


def pack(ready: Iterable[Entry], large: Large | None, most: int = MAX_CHANGES) -> Packed:
    """`large` is the record that is on its way already. Any other such waits its turn."""
    packed = Packed(large=large)
    for seen, entry in enumerate(ready):
        if packed.load.is_full or len(packed.entries) >= most or seen >= MAX_CHANGES:
            packed.is_last = False
            break
        if large and entry.seq == large.entry.seq:
            continue
        encoded = entry.change.encode() if entry.change else b""
        if not 0 < len(encoded) <= MAX_RECORD_BYTES:
            packed.unsendable.append(entry)
        elif len(encoded) <= FULL_BYTES:
            packed.entries.append(entry)
            packed.load.add(encoded)
        elif packed.large is None:
            packed.large = Large(entry, Upload(encoded))
    return packed

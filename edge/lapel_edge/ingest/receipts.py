"""What earlier imports brought, as keyed hashes.

A record's own id depends on its ref and its time, which change when a file is renamed or copied.
Receipts do not, and they outlast `forget`, so that what was forgotten does not come back.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lapel import Memory
from lapel_edge.importers.items import ImportedLine

_SHORTEST_BEGINNING = 3
"""Fewer lines, such as two greetings, may open another conversation too."""


@dataclass(frozen=True, slots=True)
class LineReceipt:
    """For one line, which is known again by its words, or, if reworded, by its place."""

    name: str
    place: float


@dataclass(frozen=True, slots=True)
class Receipts:
    memory: Memory

    def digest(self, text: str) -> str:
        key, data = self.memory.keys.fingerprint, text.encode(errors="replace")
        return hashlib.blake2b(data, key=key, digest_size=8, person=b"import").hexdigest()

    def starts(self, lines: Sequence[ImportedLine]) -> tuple[str, list[datetime]]:
        """The name of a conversation that has no key, and the times at which it was taken in.

        One that begins with all of an earlier one has that one's name.
        """
        name, zone = "", self.memory.settings.zone
        for count, line in enumerate(lines, 1):
            name = self.digest(f"{name} {line.offset} {line.text}")
            if count >= min(_SHORTEST_BEGINNING, len(lines)):
                times = self.memory.checkpoints.under(f"import/{name}/").values()
                if times:
                    return name, [datetime.fromtimestamp(time, zone) for time in times]
        return name, []

    def keep_start(self, name: str, start: datetime) -> None:
        self.keep(LineReceipt(f"import/{name}/{start.timestamp()}", start.timestamp()))

    def keep_alias(self, id: str, conversation: str) -> None:
        """A changed transcript's words give another id, by which a copy of it will be sought."""
        if id != conversation:
            self.memory.state.set(f"file/alias/{id}", conversation)

    def resolved(self, id: str) -> str:
        return self.memory.state.get(f"file/alias/{id}") or id

    def for_lines(self, conversation: str, lines: Sequence[ImportedLine]) -> list[LineReceipt]:
        said, receipts = Counter[str](), []
        for index, line in enumerate(lines):
            said[line.text] += 1
            name = self.digest(f"{conversation} {said[line.text]} {line.text}")
            place = -1 - index if line.offset is None else round(line.offset, 3)
            receipts.append(LineReceipt(f"import/{conversation}/{name}", place))
        return receipts

    def kept_for(self, conversation: str) -> dict[str, float]:
        return self.memory.checkpoints.under(f"import/{conversation}/")

    def keep(self, receipt: LineReceipt) -> None:
        self.memory.checkpoints.set(receipt.name, receipt.place)

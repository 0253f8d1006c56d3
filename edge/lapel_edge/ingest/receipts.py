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
"""The lines needed to recognise a conversation.

Fewer, such as two greetings, may open another one too.
"""


@dataclass(frozen=True, slots=True)
class LineReceipt:
    """Proof that one line was imported.

    The line is recognised by `name`, a hash of its words, or if it was reworded by `place`.
    """

    name: str
    place: float


@dataclass(frozen=True, slots=True)
class Receipts:
    memory: Memory

    def digest(self, text: str) -> str:
        key, data = self.memory.keys.fingerprint, text.encode(errors="replace")
        return hashlib.blake2b(data, key=key, digest_size=8, person=b"import").hexdigest()

    def starts(self, lines: Sequence[ImportedLine]) -> tuple[str, list[datetime]]:
        """For a conversation with no key, return a hash that names it and its earlier start times.

        A conversation that begins with all the lines of an earlier one gets that one's name.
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
        """Record that `id` stands for the stored `conversation`.

        A changed transcript hashes to a new id, and a copy of it will be looked up by that id.
        """
        if id != conversation:
            self.memory.state.set(f"file/alias/{id}", conversation)

    def resolved(self, id: str) -> str:
        return self.memory.state.get(f"file/alias/{id}") or id

    def for_lines(self, conversation: str, lines: Sequence[ImportedLine]) -> list[LineReceipt]:
        repeats, receipts = Counter[str](), []
        for index, line in enumerate(lines):
            repeats[line.text] += 1
            name = self.digest(f"{conversation} {repeats[line.text]} {line.text}")
            place = -1 - index if line.offset is None else round(line.offset, 3)
            receipts.append(LineReceipt(f"import/{conversation}/{name}", place))
        return receipts

    def kept_for(self, conversation: str) -> dict[str, float]:
        return self.memory.checkpoints.under(f"import/{conversation}/")

    def keep(self, receipt: LineReceipt) -> None:
        self.memory.checkpoints.set(receipt.name, receipt.place)

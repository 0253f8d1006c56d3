"""`memory.privacy`: what the gate knows, and what a correction of it would do."""

from collections.abc import Callable

from lapel.privacy import release
from lapel.privacy.gate import UNJUDGED
from lapel.privacy.names import name_facts, wearer_names
from lapel.store import Store
from lapel.types.records import Record
from lapel.write.writer import Writer


class Privacy:
    def __init__(self, store: Store, writer: Callable[[], Writer]) -> None:
        """`writer` raises on a replica."""
        self._store = store
        self._writer = writer

    def name_facts(self) -> list[Record]:
        """The facts in core that give the wearer's name, retired ones included."""
        return name_facts(self._store)

    def wearer_names(self) -> set[str]:
        return wearer_names(self._store)

    def to_release(self, record: Record) -> list[Record]:
        """The turns that `Memory.make_not_private` would let sync."""
        return release.to_release(self._store, record)

    def source_that_says_more(self, record: Record) -> Record | None:
        return release.source_that_says_more(self._store, record)

    def lift_phrase(self, words: str) -> bool:
        """Let words that were made private sync from now on. False if they were not."""
        return self._writer().gate.phrases.lift(words)

    def can_judge(self, language: str) -> bool:
        return language in self._writer().gate.languages

    def unjudged_turns(self) -> int:
        """How many were kept private because the gate cannot judge their language."""
        return int(self._store.meta(UNJUDGED) or 0)

    def try_gate(self, sample: Record) -> None:
        """Have its models judge a turn. Nothing is stored."""
        self._writer().gate.judge([sample])

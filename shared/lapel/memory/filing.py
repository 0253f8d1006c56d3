"""`memory.filing`: the work that follows a write, and the models that do it."""

from typing import TYPE_CHECKING

from lapel.store import Store, lookups
from lapel.store.jobs import JobBacklog
from lapel.types.records import Record
from lapel.write.writer import LLM_API_KEY, Writer

if TYPE_CHECKING:
    from lapel.reasoning.llm.client import Llm


class Filing:
    def __init__(self, store: Store, writer: Writer | None) -> None:
        self._store = store
        self._writer = writer

    @property
    def is_behind(self) -> bool:
        """Whether `Memory.catch_up` has anything to do."""
        return self._store.is_behind

    def backlog(self) -> JobBacklog:
        return self._store.jobs.backlog()

    def file_waiting(self) -> None:
        """On a hub, derive the facts of new turns now. It may be part of their transaction."""
        if self._writer:
            self._writer.file_waiting()

    def retry_llm(self) -> bool:
        """For an idle hub: have the LLM read one batch whose retry is due. True if one was."""
        return bool(self._writer and self._writer.retry_llm())

    @property
    def llm(self) -> "Llm | None":
        return self._writer.refiner.llm if self._writer and self._writer.refiner else None

    def set_llm_key(self, key: str) -> None:
        """It is used from when the memory is next opened."""
        self._store.set_meta(LLM_API_KEY, key)

    @property
    def vector_model(self) -> str | None:
        return self._store.vector_model

    def next_row(self) -> int:
        """Records are numbered as they are stored. This is the number for `written_since`."""
        return lookups.next_row(self._store)

    def written_since(self, row: int, timestamp: float) -> list[Record]:
        """The records from that row on, and those that were changed since that time."""
        return lookups.written_since(self._store, row, timestamp)

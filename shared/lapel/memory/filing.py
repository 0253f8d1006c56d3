"""`memory.filing`: the work that follows a write, and the models that do it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from lapel.memory.components import LLM_API_KEY
from lapel.store import Store, lookups
from lapel.store.jobs import JobBacklog
from lapel.types.records import Record
from lapel.write.writer import Writer

if TYPE_CHECKING:
    from lapel.reasoning.llm.client import Llm


class Filing:
    def __init__(
        self, store: Store, writer: Writer, llm: "Llm | None", catch_up: Callable[[], None]
    ) -> None:
        self._store = store
        self._writer = writer
        self._catch_up = catch_up
        self.llm = llm
        """The one that a hub's settings name."""

    @property
    def is_behind(self) -> bool:
        """Whether `Memory.catch_up` has anything to do."""
        return self._store.is_behind

    def backlog(self) -> JobBacklog:
        return self._store.jobs.backlog()

    def talk_backlog(self) -> JobBacklog:
        """The conversations that wait to be consolidated."""
        return self._store.jobs.talk_backlog()

    def consolidate_next(self) -> bool:
        """Consolidate one conversation that has ended. False if there is none."""
        if worked := self._writer.consolidate_next():
            self._catch_up()
        return worked

    def file_waiting(self) -> None:
        """Derive the facts of new turns now. It may be part of their transaction."""
        self._writer.file_waiting()

    def in_background(
        self, is_idle: Callable[[], bool] = lambda: True
    ) -> AbstractContextManager[None]:
        """For a long-running host: meanwhile no write waits for the LLM, but for `refile`.

        A thread of its own has the LLM read what is queued. Whenever the host `is_idle`, it also
        consolidates the conversations that have ended. Leaving does not wait for a model, and what
        is unread stays queued.
        """
        return self._writer.in_background(self._catch_up, is_idle)

    def wait_for_background(self, timeout: float) -> bool:
        """Until that thread has nothing that is due. False if it takes over `timeout` seconds."""
        return self._writer.wait_for_background(timeout)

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

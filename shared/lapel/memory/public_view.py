"""The memory as a token or a client reads it, unless the owner has shown it private records."""

from datetime import datetime
from pathlib import Path
from typing import Any

from lapel.memory.memory import Memory
from lapel.privacy.audiences import PUBLIC
from lapel.recall.context import DEFAULT_TOKENS
from lapel.types.records import Answer, Hit


def public_memory(memory: Memory) -> Memory:
    """For reading only. A replica holds nothing private, and is its own view."""
    is_whole_hub = memory.has_vault and not isinstance(memory, _PublicMemory)
    return _PublicMemory(memory) if is_whole_hub else memory


class _PublicMemory(Memory):
    """It shares the models and indexes of the whole. Its topics read through its own `store`."""

    def __init__(self, whole: Memory) -> None:
        vars(self).update(vars(whole), store=PUBLIC.view(whole.store))
        self._whole = whole

    def catch_up(self) -> None:
        self._whole.catch_up()

    def search(self, *arguments: Any, **options: Any) -> list[Hit]:
        options["private"] = False
        return self._whole.search(*arguments, **options)

    def ask(self, question: str, now: datetime | None = None, **options: Any) -> Answer:
        options["private"] = False
        return self._whole.ask(question, now, **options)

    def context(self, topic: str, private: bool = False, tokens: int = DEFAULT_TOKENS) -> str:
        return self._whole.context(topic, False, tokens)

    def thumbnail(self, id: str) -> bytes | None:
        record = self.store.get(id) if self._whole.thumbnail(id) else None
        return PUBLIC.thumbnail(self._whole.store, record) if record else None

    @property
    def home(self) -> Path:
        return self._whole.home

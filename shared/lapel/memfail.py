"""A memory as MemFail (arXiv 2605.26667) drives it: by its harness, or as its paper has it."""

from collections.abc import Iterable, Mapping

from lapel.errors import InputError
from lapel.memory import Memory
from lapel.recall.filters import checked_limit
from lapel.types.inputs import ME, Turn
from lapel.types.records import new_id

Message = str | Turn | Mapping[str, str]
"""A mapping is a chat message, with `role` and `content`."""


class MemFailAdapter:
    def __init__(self, memory: Memory, num_memories: int = 10) -> None:
        """`num_memories` is the harness's k: how many memories `get_memories` gives."""
        self.memory = memory
        self.num_memories = checked_limit(num_memories)
        self._conversation = new_id()

    # What the harness calls. Lapel keeps the turns itself, so it needs no conversation's history.

    def get_memories(self, prompt: str, conversation: object = None) -> str:
        """Text for a prompt: a line for each memory, best first."""
        found = self.retrieve_memories(prompt, conversation, self.num_memories)
        return "\n".join(f"- {' '.join(text.split())}" for text in found)

    def update_memory(
        self, prompt: str, response: str, conversation_history: object = None
    ) -> None:
        """Store one exchange: what the wearer said, and the assistant's reply."""
        exchange = {"role": "user", "content": prompt}, {"role": "assistant", "content": response}
        self.memory.add(_turns(exchange), conversation=self._conversation)

    def finalize_conversation(self, conversation: object = None) -> None:
        """Read what waits. The next exchange starts another conversation."""
        self._conversation = new_id()
        self.memory.consolidate()

    # The paper's three functions.

    def store_conversation(self, conversation: str | Iterable[Message]) -> None:
        """The role `user` is the wearer. System messages and empty ones are left out."""
        messages = [conversation] if isinstance(conversation, str) else conversation
        self.memory.add(_turns(messages))

    def retrieve_memories(self, query: str, conversation: object = None, k: int = 10) -> list[str]:
        """Best first. The conversation so far is not needed."""
        hits = self.memory.search(query, k, thorough=True)
        return [hit.text + " (outdated)" * hit.outdated for hit in hits]

    def get_all_memories(self) -> list[str]:
        """The text of each current record. That of a vault entry is its label."""
        return [record.text for record in self.memory.records()]


def _turns(messages: Iterable[Message]) -> list[Turn]:
    return [turn for turn in map(_turn, messages) if turn.text.strip() and turn.speaker != "system"]


def _turn(message: Message) -> Turn:
    if isinstance(message, Turn):
        return message
    if isinstance(message, str):
        return Turn(message)
    if not isinstance(message, Mapping) or not isinstance(message.get("content"), str):
        raise InputError("A message is a str, a Turn, or a mapping with a role and its content")
    role = message.get("role", "user")
    return Turn(message["content"], ME if role == "user" else role)

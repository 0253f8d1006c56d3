"""The three functions by which MemFail's harness (arXiv 2605.26667) drives a memory."""

from collections.abc import Iterable, Mapping

from lapel.errors import InputError
from lapel.memory import Memory
from lapel.types.inputs import ME, Turn

Message = str | Turn | Mapping[str, str]
"""A mapping is a chat message, with `role` and `content`."""


class MemFailAdapter:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def store_conversation(self, conversation: str | Iterable[Message]) -> None:
        """The role `user` is the wearer. System messages and empty ones are left out."""
        messages = [conversation] if isinstance(conversation, str) else conversation
        turns = map(_turn, messages)
        self.memory.add([turn for turn in turns if turn.text.strip() and turn.speaker != "system"])

    def retrieve_memories(self, query: str, conversation: object = None, k: int = 10) -> list[str]:
        """Best first. The harness also passes the conversation so far, which is not needed."""
        hits = self.memory.search(query, k, thorough=True)
        return [hit.text + " (outdated)" * hit.outdated for hit in hits]

    def get_all_memories(self) -> list[str]:
        """The text of each current record. That of a vault entry is its label."""
        return [record.text for record in self.memory.records()]


def _turn(message: Message) -> Turn:
    if isinstance(message, Turn):
        return message
    if isinstance(message, str):
        return Turn(message)
    if not isinstance(message, Mapping) or not isinstance(message.get("content"), str):
        raise InputError("A message is a str, a Turn, or a mapping with a role and its content")
    role = message.get("role", "user")
    return Turn(message["content"], ME if role == "user" else role)

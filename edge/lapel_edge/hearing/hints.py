"""The names that a memory knows, which Whisper may be offered."""

from lapel import Memory


def known_names(memory: Memory) -> list[str]:
    return []

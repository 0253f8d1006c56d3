"""The names that a memory knows, which Whisper may be offered."""

from collections import Counter

from lapel import Memory
from lapel.memory import Selection
from lapel.types.kinds import EntityType, Kind

_FACTS_READ = 200
_MOST_NAMES = 20


def known_names(memory: Memory) -> list[str]:
    """The people, places and organisations of recent facts, the most often named first.

    Whisper may write a hint where it was not said, so nothing private is one.
    """
    facts = memory.page(Selection(kinds=[Kind.SEMANTIC], private=False), _FACTS_READ).items
    names = Counter(
        name
        for fact in facts
        for name, type in ((fact.subject, fact.subject_type), (fact.object, fact.object_type))
        if type not in (None, EntityType.THING) and _is_proper_name(name)
    )
    return [name for name, _ in names.most_common(_MOST_NAMES)]


def _is_proper_name(name: str) -> bool:
    plain = all(character.isalpha() or character in " -'’." for character in name)
    return plain and name[:1].isupper() and len(name.split()) <= 3

"""The names and terms that Whisper is offered."""

from collections import Counter
from itertools import combinations

from lapel import Memory
from lapel.memory import Selection
from lapel.privacy.secrets import Known, canonical
from lapel.types.kinds import EntityType, Kind

_FACTS_READ = 200
_MOST_NAMES = 20


def hints(memory: Memory) -> list[str]:
    """The owner's vocabulary, without what is in the vault, and then the names from facts."""
    terms = list(memory.settings.hearing.vocabulary)
    if terms and memory.has_vault and (known := memory.vault.known()):
        terms = [term for term in terms if not _holds_secret(term, known)]
    listed = {term.casefold() for term in terms}
    return terms + [name for name in known_names(memory) if name.casefold() not in listed]


def _holds_secret(term: str, known: Known) -> bool:
    words = term.split()
    spans = combinations(range(len(words) + 1), 2)
    return any(known(canonical(" ".join(words[start:end]))) for start, end in spans)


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

"""The graph of entities and relations. It is a view of the facts, and stores nothing itself."""

from lapel.inputs import ME
from lapel.kinds import Fact
from lapel.store import Store
from lapel.store.mentions import Part, entity_key


def names_of(store: Store, fact: Fact) -> set[str]:
    """The names under which facts about this fact's subject may be filed.

    An alias counts only while it is one entity's: "my sister" is nobody in particular once
    there are two.
    """
    subject = entity_key(fact.subject)
    bearers = _related(store, subject, Part.ALIAS, Part.SUBJECT)
    aliases = _related(store, subject, Part.SUBJECT, Part.ALIAS)
    own = {a for a in aliases if _related(store, a, Part.ALIAS, Part.SUBJECT) == {subject}}
    return {subject, *own, *(bearers if len(bearers) == 1 else ())}


def _related(store: Store, name: str, part: Part, other_part: Part) -> set[str]:
    if name == ME:
        return set()
    return store.mentions.beside(name, part, other_part)

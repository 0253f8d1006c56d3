"""The graph of entities and relations, and the tree of facts. Both are views, and store nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from lapel.errors import NotFoundError
from lapel.store import Store
from lapel.store.mentions import MentionPart, entity_key
from lapel.store.people import Directory
from lapel.types.duplicates import is_twin
from lapel.types.edges import Node
from lapel.types.inputs import ME, readable_voices, speaker_id
from lapel.types.kinds import EntityType, Fact
from lapel.types.records import WEARER_SCOPE, Record
from lapel.types.references import is_label

Tree = dict[str, dict[str, list[Record]]]
"""Facts by topic, then by entity."""


@dataclass(frozen=True, slots=True)
class Entity:
    name: str
    type: EntityType
    aliases: tuple[str, ...]
    relations: list[Record]
    """The facts that have it as subject or object, oldest first. Outdated ones stay, marked."""

    def to_json(self) -> dict[str, Any]:
        relations = [relation.to_json() for relation in self.relations]
        return {
            "name": self.name,
            "type": self.type,
            "aliases": self.aliases,
            "relations": relations,
        }


def entity(store: Store, name: str) -> Entity:
    people = Directory.of(store)
    found = people.matching(name)
    if store.mentions.known([entity_key(name)]):  # Paris is the city, though a Paris Lee is known
        found = [each for each in found if people.goes_by(each, name)]
    if len(found) == 1:
        facts = [each for each in people.records(found[0]) if isinstance(each.fields, Fact)]
        person = people.person(found[0])
        return Entity(person.name, EntityType.PERSON, person.aliases, facts)
    names = names_for(store, speaker_id(name)).union(*map(people.entity_keys, found))
    numbers = [n for each in names for part in MentionPart for n in store.mentions.of(each, part)]
    records = store.numbered(numbers).values()
    relations = [each for each in records if each.scope == WEARER_SCOPE and not is_twin(each)]
    if not relations:
        raise NotFoundError(f"Nothing is known about {name!r}")
    spellings: Counter[str] = Counter()
    types: Counter[EntityType] = Counter()
    aliases: dict[str, str] = {}
    for fact in relations:
        for spelling, type in ((fact.subject, fact.subject_type), (fact.object, fact.object_type)):
            if type and entity_key(spelling) in names:
                spellings[spelling] += 1
                types[type] += 1
        if fact.alias and names & {entity_key(fact.subject), entity_key(fact.alias)}:
            aliases[entity_key(fact.alias)] = fact.alias
    proper = [each for each, _ in spellings.most_common() if entity_key(each) not in aliases]
    # "Thing" is what an entity is taken for until something says more.
    known = [type for type, _ in types.most_common() if type is not EntityType.THING]
    if not (found or is_label(name)):  # "Tom's birthday" is no person, whatever the reasoner said
        known = [type for type in known if type is not EntityType.PERSON]
    return Entity(
        readable_voices(next(iter(proper), name)),
        next(iter(known), EntityType.THING),
        (*aliases.values(),),
        relations,
    )


def tree(store: Store, facts: Iterable[Record]) -> Tree:
    people = Directory.of(store)
    topics: Tree = defaultdict(lambda: defaultdict(list))
    spellings: dict[str, str] = {}
    for fact in facts:
        if person := people.at_end(Node(fact.subject, fact.subject_type), fact):
            name = people.label(person)
        else:
            name = spellings.setdefault(entity_key(fact.subject), readable_voices(fact.subject))
        topics[fact.topic][name].append(fact)
    return {topic: dict(sorted(topics[topic].items())) for topic in sorted(topics)}


def names_for(store: Store, name: str) -> set[str]:
    """The names under which facts about an entity may be filed.

    An alias counts only while it is one entity's: "my sister" is neither of two sisters.
    """
    key = entity_key(name)
    if key == ME:
        return {ME}
    owners = store.mentions.beside(key, MentionPart.ALIAS, MentionPart.SUBJECT)
    aliases = store.mentions.beside(key, MentionPart.SUBJECT, MentionPart.ALIAS)
    own = {
        a
        for a in aliases
        if store.mentions.beside(a, MentionPart.ALIAS, MentionPart.SUBJECT) == {key}
    }
    return {key, *own, *(owners if len(owners) == 1 else ())}

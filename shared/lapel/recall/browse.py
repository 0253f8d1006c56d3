"""What is known, a page at a time: the tree, people, an entity's neighbours, and resources.

Each `cursor` is the `next` of the page before. No read grows with the size of the memory,
except with the number of names in it.
"""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby, islice
from typing import Generic, TypeVar

from lapel.errors import InputError, NotFoundError
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.privacy.redaction import is_summary
from lapel.store import Store
from lapel.store.keywords import terms
from lapel.store.listings import END, Listing, ListingKey, document_of, entry_for
from lapel.store.mentions import entity_key
from lapel.store.people import Directory, Identity, Person
from lapel.types.edges import GraphEdge, Node, edges_of
from lapel.types.inputs import ME, speaker_id
from lapel.types.kinds import EntityType, Fact
from lapel.types.records import Page, Record
from lapel.types.references import Reference, is_label, plain_words

Item = TypeVar("Item")

_MOST_ALIASES = 10
_SAMPLE = 10  # facts that are read to learn an entity's spelling and type
_RELATIONS = 4  # the latest facts that are read for each neighbour
_REACH = 500  # records of a namesake that one page may have to skip
_POSITION = re.compile(r"(-?[0-9]{1,18})_([0-9]{1,18})")


@dataclass(frozen=True)
class ListPage(Generic[Item]):
    items: list[Item]
    next: str | None


@dataclass(frozen=True, slots=True)
class EntityProfile:
    name: str
    type: EntityType
    aliases: tuple[str, ...]
    keys: tuple[str, ...]
    """The entity keys under which its facts are filed: its name's first, then its aliases'."""
    person: Person | None = None
    bearers: tuple[Person, ...] = ()
    """The people who share the name, if there are several."""
    id: str = ""
    """What finds a person whose name alone would not."""


@dataclass(frozen=True, slots=True)
class Branch:
    """An entity within a topic, with its latest facts there."""

    entity: Node
    facts: Page


@dataclass(frozen=True, slots=True)
class GraphRelation:
    edge: GraphEdge
    fact: Record

    @property
    def outdated(self) -> bool:
        return self.fact.outdated and not self.edge.in_passing


@dataclass(frozen=True, slots=True)
class Neighbour:
    entity: Node
    relations: list[GraphRelation]
    """The latest few, newest first."""

    @property
    def shown(self) -> GraphRelation:
        """The latest that still holds, or else the latest."""
        return min(self.relations, key=lambda relation: relation.outdated)


def begins_words_of(typed: str, name: str) -> bool:
    """Whether each typed word begins one of the name's, as "silva" does in "Ana Silva"."""
    words, wanted = plain_words(name), plain_words(typed)
    return bool(wanted) and all(any(word.startswith(each) for word in words) for each in wanted)


class Browser:
    """Lists the wearer's records, private ones included."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._listings = store.listings

    @cached_property
    def _people(self) -> Directory:
        return Directory.of(self._store)

    def topics(self, limit: int, cursor: str | None = None) -> ListPage[str]:
        return _first(self._listings.headings(Listing.TREE, _clean(cursor)), limit)

    def branches(
        self, topic: str, limit: int, cursor: str | None = None, *, facts: int = 5
    ) -> ListPage[Branch]:
        """The entities that have facts in a topic: the wearer first, then by name."""
        topic = _clean(topic)

        def branch(key: str, identity: Identity | None) -> Branch | None:
            page = self._branch(topic, key, identity, facts)
            return Branch(self.subject(page.items[0]), page) if page.items else None

        return self._by_person([(Listing.TREE, topic)], branch, limit, cursor)

    def branch(self, topic: str, name: str, limit: int, cursor: str | None = None) -> Page:
        """An entity's current facts within a topic. A person's are found by any name, or the id."""
        topic, name = _clean(topic), _clean(name)
        people, place = self._people, ListingKey(Listing.TREE, topic, entry_for(name))
        found = people.matching(name, stand_in=True)
        is_another = any(not self._subject(each) for each in self._page([place], 1).items)
        if len(found) == 1 and not is_another:
            return self._branch(topic, place.entry, found[0], limit, cursor)
        return self._page([place], limit, cursor)

    def subject(self, fact: Record) -> Node:
        """What a fact is about. A person has their own name, however the fact spells it."""
        return self._node(self._subject(fact), subject_of(fact))

    def people(self, limit: int, cursor: str | None = None) -> ListPage[EntityProfile]:
        """People by name, without the wearer. Any text will do as a cursor, to start from there."""
        start = " ".join(plain_words(_clean(cursor)))
        by_key = {self._people.sort_key(each): each for each in self._people.everybody()}
        keys = _first((key for key in by_key if key >= start), limit)
        return ListPage([self._profile_of(by_key[key]) for key in keys.items], keys.next)

    def profile(self, name: str) -> EntityProfile:
        """A person, by an id or any of their names; or another entity, by its name or an alias.

        A name that several people have gives all that is filed under it, and its `bearers`.
        """
        name = speaker_id(checked_text(name, "name", MAX_NAME_LENGTH))
        bearers = self._people.matching(name)
        entity = self._profile(self._resolve_alias(entity_key(name)))
        if bearers and entity and entity.type in (EntityType.PLACE, EntityType.ORGANISATION):
            # Paris is the city, though a Paris Lee is known.
            bearers = [each for each in bearers if self._people.goes_by(each, name)]
        if len(bearers) == 1:
            return self._profile_of(bearers[0])
        if bearers:
            keys = (key for each in bearers for key in self._people.entity_keys(each))
            people = tuple(map(self._people.person, bearers))
            return EntityProfile(name, EntityType.PERSON, (), (*dict.fromkeys(keys),), None, people)
        if entity:
            return entity
        raise NotFoundError(f"Nothing is known about {name!r}")

    def facts(
        self, of: EntityProfile, limit: int, cursor: str | None = None, *, outdated: bool = False
    ) -> Page:
        """The entity's current facts, or with `outdated` its retired ones."""
        return self._listed(of, Listing.BEFORE if outdated else Listing.NOW, limit, cursor)

    def conversations(self, of: EntityProfile, limit: int, cursor: str | None = None) -> Page:
        """The summaries of the conversations in which a person spoke."""
        return self._listed(of, Listing.TALKS, limit, cursor)

    def commitments(self, of: EntityProfile, limit: int, cursor: str | None = None) -> Page:
        """Commitments that a person is to do, or that name them. A short page may have a `next`."""
        identity = self._identity(of)
        names = [*of.person.names] if of.person else [] if of.keys[0] == ME else [of.name]
        if identity:
            names += [each.called for each in identity.full_names]
        words = (word for name in names for word in terms(name)[-1:])
        places = [ListingKey(Listing.PROMISES, entity_key(each)) for each in (*of.keys, *words)]
        places += self._people.places(identity, Listing.PROMISES) if identity else []
        page = self._page(list(dict.fromkeys(places)), limit, cursor)

        def concerns(promise: Record) -> bool:
            named = [name for name in names if name.casefold() in promise.text.casefold()]
            if identity is None:
                return entity_key(promise.owner) in of.keys or bool(named)
            meant = (self._people.meant(Reference(name), promise) for name in named)
            return self._people.is_about(identity, promise) or any(
                each and (each is identity or identity in each.could_be) for each in meant
            )

        return Page(list(filter(concerns, page.items)), page.next)

    def neighbours(
        self, of: EntityProfile, limit: int, cursor: str | None = None
    ) -> ListPage[Neighbour]:
        """Linked entities, also through retired facts: the wearer first, then by name."""
        headings = [(Listing.LINKS, key) for key in of.keys]
        return self._by_person(headings, partial(self._neighbour, of), limit, cursor)

    def linked(self, limit: int, beginning: str = "") -> list[EntityProfile]:
        """The entities of the graph whose names start with `beginning`."""
        start = entity_key(_clean(beginning))
        keys = islice(self._listings.headings(Listing.LINKS, start), limit)
        return list(filter(None, (self._profile(key) for key in keys if key.startswith(start))))

    def with_words(self, name: str, limit: int) -> list[EntityProfile]:
        """The people, and then the graph's entities, that have these words anywhere in a name."""
        name = _clean(name)
        everybody = self._people.everybody()
        people = (e for e in everybody if begins_words_of(name, self._people.sort_key(e)))
        found = [self._profile_of(each) for each in islice(people, limit)]
        theirs = {key for each in found for key in each.keys}
        keys = (key for key in self._listings.headings(Listing.LINKS) if key not in theirs)
        others = (self._profile(key) for key in keys if begins_words_of(name, key))
        return [*found, *islice(filter(None, others), limit - len(found))]

    def resources(self, limit: int, cursor: str | None = None) -> Page:
        """One record for each document, newest first: its summary, or its only passage."""
        keys = _first(self._listings.entries(Listing.RESOURCES, "", _clean(cursor)), limit)
        return Page([each for key in keys.items for each in self._document(key)], keys.next)

    def summary_of(self, passage: Record) -> Record | None:
        return next(filter(is_summary, self._document(document_of(passage))), None)

    def _document(self, key: str) -> list[Record]:
        """The document's latest record, which is its summary if it has one."""
        return self._page([ListingKey(Listing.RESOURCES, "", key)], 1).items

    def _profile_of(self, identity: Identity) -> EntityProfile:
        person, keys = self._people.person(identity), self._people.entity_keys(identity)
        return EntityProfile(
            person.name, EntityType.PERSON, person.aliases, (*keys,), person, id=self._id(identity)
        )

    def _id(self, identity: Identity) -> str:
        is_plain = not (identity.choice or identity.could_be or self._people.namesakes(identity))
        return "" if is_plain else self._people.id_of(identity)

    def _node(self, identity: Identity | None, said: Node) -> Node:
        if identity is None:
            return said
        return Node(self._people.label(identity), EntityType.PERSON, self._id(identity))

    def _subject(self, fact: Record) -> Identity | None:
        return self._people.at_end(subject_of(fact), fact)

    def _entries_of(self, key: str, identity: Identity | None) -> list[str]:
        return self._people.entity_keys(identity) if identity else [key]

    def _by_person(
        self,
        headings: Sequence[tuple[Listing, str]],
        make: Callable[[str, Identity | None], Item | None],
        limit: int,
        cursor: str | None,
    ) -> ListPage[Item]:
        """An item for each entry under the headings, but one for each person.

        An entry is a spelling, which several people may share. Each comes at their first one.
        """
        start, _, skipped = _clean(cursor).partition("\t")

        def is_listed(key: str) -> bool:
            return bool(self._listings.latest([ListingKey(*each, key) for each in headings], 1))

        def items() -> Iterator[tuple[str, Item]]:
            entries = heapq.merge(*(self._listings.entries(*each, start) for each in headings))
            for key, _ in groupby(entries):
                people = {self._people.id_of(e): e for e in self._people.filed_under(key)}
                for id, identity in (("", None), *sorted(people.items())):
                    earlier = (each for each in self._entries_of(key, identity) if each < key)
                    if (key, id) < (start, skipped) or any(map(is_listed, earlier)):
                        continue
                    if item := make(key, identity):
                        yield f"{key}\t{id}" if id else key, item

        found = list(islice(items(), limit + 1))
        following = found[limit][0] if len(found) > limit else None
        return ListPage([item for _, item in found[:limit]], following)

    def _branch(
        self, topic: str, key: str, identity: Identity | None, limit: int, cursor: str | None = None
    ) -> Page:
        """A person's facts. For None, those under `key` that are no person's."""
        places = [ListingKey(Listing.TREE, topic, e) for e in self._entries_of(key, identity)]
        if identity is None and not self._people.filed_under(key):
            return self._page(places, limit, cursor)
        return self._sifted(
            places, lambda fact: self._subject(fact) is identity, limit, cursor, _reach(identity)
        )

    def _identity(self, of: EntityProfile) -> Identity | None:
        return self._people.find(of.person.id) if of.person else None

    def _listed(self, of: EntityProfile, part: Listing, limit: int, cursor: str | None) -> Page:
        if (identity := self._identity(of)) is None:
            return self._page([ListingKey(part, key) for key in of.keys], limit, cursor)
        is_theirs = partial(self._people.is_about, identity)
        return self._sifted(self._people.places(identity, part), is_theirs, limit, cursor)

    def _sifted(
        self,
        places: Sequence[ListingKey],
        wanted: Callable[[Record], object],
        limit: int,
        cursor: str | None = None,
        reach: int = _REACH,
    ) -> Page:
        """A page of the wanted records. It may be short, as it skips only about `reach` others."""
        found, before, size, skipped = list[Record](), position(cursor), limit + 1, 0
        while skipped < reach and (listed := self._listings.latest(places, size, before)):
            records = self._store.numbered(each.n for each in listed)
            for each in listed:
                if each.n not in records or not wanted(records[each.n]):
                    skipped += 1
                elif len(found) == limit:
                    return Page(found, "{}_{}".format(*before))
                else:
                    found.append(records[each.n])
                before = each
            if len(listed) < size:
                break
            size = min(2 * size, max(_REACH, limit))
        return Page(found, "{}_{}".format(*before) if skipped >= reach else None)

    def _neighbour(self, of: EntityProfile, key: str, person: Identity | None) -> Neighbour | None:
        """A person. For None, what is under `key` and is no person."""
        centre, entries = self._identity(of), self._entries_of(key, person)
        if (person and person is centre) or (not person and key in map(entry_for, of.keys)):
            return None

        def links(fact: Record) -> list[tuple[GraphEdge, Node]]:
            assert isinstance(fact.fields, Fact)
            return [
                (edge, far)
                for edge in edges_of(fact.fields)
                for near, far in ((edge.subject, edge.object), (edge.object, edge.subject))
                if entity_key(near.name) in of.keys and entry_for(far.name) in entries
                if self._people.at_end(far, fact) is person
                if centre is None or self._people.is_about(centre, fact)
            ]

        places = [ListingKey(Listing.LINKS, own, each) for own in of.keys for each in entries]
        entity, relations = None, dict[tuple[str, bool], GraphRelation]()
        for fact in self._sifted(places, links, _RELATIONS, None, _reach(person or centre)).items:
            for edge, far in links(fact):
                entity = entity or self._node(person, far)
                is_object = far is edge.object
                named = replace(edge, object=entity) if is_object else replace(edge, subject=entity)
                relations.setdefault((edge.label, is_object), GraphRelation(named, fact))
        return Neighbour(entity, list(relations.values())) if entity else None

    def _resolve_alias(self, key: str) -> str:
        """The key of the entity that has `key` as an alias, or else `key` itself.

        An alias that two entities share is not resolved: "my sister" is neither of two sisters.
        """
        bearers = list(islice(self._listings.entries(Listing.BEARERS, key), 2))
        return bearers[0] if len(bearers) == 1 and key != ME else key

    def _profile(self, key: str) -> EntityProfile | None:
        if key == ME:
            return EntityProfile(ME, EntityType.PERSON, (), (ME,))
        nodes = [node for node in self._nodes(key) if entity_key(node.name) == key]
        if not nodes:
            return None
        # "Thing" is what an entity is taken for until something says more.
        type = next((n.type for n in nodes if n.type is not EntityType.THING), EntityType.THING)
        if type is EntityType.PERSON and not (is_label(key) or self._people.matching(key)):
            type = EntityType.THING  # as "Tom's birthday" is, whatever the reasoner took it for
        aliases = list(islice(self._listings.entries(Listing.ALIASES, key), _MOST_ALIASES))
        said = (self._page([ListingKey(Listing.ALIASES, key, alias)], 1).items for alias in aliases)
        own = (alias for alias in aliases if self._resolve_alias(alias) == key)
        spelt = tuple(fact.alias for facts in said for fact in facts)
        return EntityProfile(nodes[0].name, type, spelt, (key, *own))

    def _nodes(self, key: str) -> Iterator[Node]:
        """The entities named in a few records about `key`, which give its spelling and type."""
        for summary in self._page([ListingKey(Listing.TALKS, key)], 1).items:
            yield from (Node(name, EntityType.PERSON) for name in summary.participants)
        listing_places = [ListingKey(Listing.NOW, key), ListingKey(Listing.BEFORE, key)]
        first = islice(self._listings.entries(Listing.LINKS, key), 1)
        listing_places += [ListingKey(Listing.LINKS, key, entry) for entry in first]
        for record in self._page(listing_places, _SAMPLE).items:
            assert isinstance(record.fields, Fact)
            yield subject_of(record)
            yield from (end for e in edges_of(record.fields) for end in (e.subject, e.object))

    def _page(
        self, listing_places: Sequence[ListingKey], limit: int, cursor: str | None = None
    ) -> Page:
        found = self._listings.latest(listing_places, limit + 1, position(cursor))
        records = self._store.numbered(each.n for each in found[:limit])
        next = "{}_{}".format(*found[limit - 1]) if len(found) > limit else None
        return Page(list(records.values())[::-1], next)


def subject_of(fact: Record) -> Node:
    return Node(fact.subject, fact.subject_type)


def _reach(identity: Identity | None) -> int:
    """What is no person seldom lies under a person's name, so it is not sought far."""
    return _REACH if identity else _SAMPLE


def position(cursor: str | None) -> tuple[int, int]:
    """The time and row number before which a page of records begins."""
    if not cursor:
        return END
    if not (parts := _POSITION.fullmatch(cursor)):
        raise InputError("That cursor is not one that a page gave")
    return int(parts[1]), int(parts[2])


def _clean(text: str | None) -> str:
    return (text or "").replace("\0", " ").encode(errors="replace").decode()


def _first(keys: Iterable[str], limit: int) -> ListPage[str]:
    found = list(islice(keys, limit + 1))
    return ListPage(found[:limit], found[limit] if len(found) > limit else None)

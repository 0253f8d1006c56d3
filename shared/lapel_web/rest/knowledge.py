"""What is known: the tree, people, the graph, resources and core."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AfterValidator

from lapel.recall import browse
from lapel.types.edges import Node
from lapel.types.inputs import ME
from lapel.types.kinds import Block, EntityType
from lapel_web.logins import Bearer
from lapel_web.rest.inputs import Cursor, Name
from lapel_web.rest.records import AnyRecord, RecordPage, ResponseModel, record_model

_MOST = 100  # since each item costs a few queries

router = APIRouter(tags=["knowledge"])
hub_router = APIRouter(tags=["knowledge"])

SmallLimit = Annotated[
    int,
    Query(ge=1, description=f"More than {_MOST} counts as {_MOST}."),
    AfterValidator(lambda count: min(count, _MOST)),
]
# In the query rather than the path, since a name may hold a slash.
Who = Annotated[Name, Query(description="A name, an alias or a person's id; `me` for the wearer.")]


class Topics(ResponseModel):
    items: list[str]
    next: str | None


class Branch(ResponseModel):
    entity: Node
    facts: RecordPage
    """Its latest few in the topic. `/tree/facts` takes the cursor."""


class Branches(ResponseModel):
    items: list[Branch]
    next: str | None


class Entity(ResponseModel):
    name: str
    type: EntityType
    aliases: list[str]


class Person(Entity):
    id: str
    """It may be given wherever a name is asked for."""
    names: list[str]
    roles: list[str]
    could_be: list[str]
    """If this stands for the unclear mentions of a shared name, the ids of those who share it."""


class People(ResponseModel):
    items: list[Person]
    next: str | None


class Edge(ResponseModel):
    subject: str
    label: str
    """Such as "lives in", or "sister" if the object is the subject's."""
    object: str
    outdated: bool
    fact: AnyRecord


class Neighbour(ResponseModel):
    entity: Node
    edges: list[Edge]
    """The latest few, newest first."""


class Neighbourhood(ResponseModel):
    entity: Entity
    items: list[Neighbour]
    next: str | None


class Core(ResponseModel):
    human: str
    """The wearer's identity and health."""
    persona: str
    """Standing instructions to the assistant."""


@router.get("/tree")
def list_topics(account: Bearer, limit: SmallLimit = 50, cursor: Cursor = "") -> Topics:
    """The topics of the current facts."""
    topics = account.memory.browse.topics(limit, cursor)
    return Topics(items=topics.items, next=topics.next)


@router.get("/tree/branches")
def list_branches(
    account: Bearer, topic: str, limit: SmallLimit = 50, cursor: Cursor = ""
) -> Branches:
    """The entities within a topic: the wearer first, then by name."""
    found = account.memory.browse.branches(topic, limit, cursor)
    items = [Branch(entity=each.entity, facts=RecordPage.of(each.facts)) for each in found.items]
    return Branches(items=items, next=found.next)


@router.get("/tree/facts")
def list_branch(
    account: Bearer, topic: str, name: str, limit: SmallLimit = 50, cursor: Cursor = ""
) -> RecordPage:
    """An entity's current facts within a topic, newest first."""
    return RecordPage.of(account.memory.browse.branch(topic, name, limit, cursor))


@router.get("/people")
def list_people(account: Bearer, limit: SmallLimit = 50, cursor: Cursor = "") -> People:
    """Those who spoke or were spoken of, by name, without the wearer."""
    found = account.memory.browse.people(limit, cursor)
    people = (dict(_entity(each)) | each.person.to_json() for each in found.items if each.person)
    return People(items=list(map(Person.model_validate, people)), next=found.next)


@router.get("/people/facts", responses={404: {}})
def list_facts_about(
    account: Bearer,
    name: Who,
    outdated: Annotated[bool, Query(description="The retired facts, not the current.")] = False,
    limit: SmallLimit = 50,
    cursor: Cursor = "",
) -> RecordPage:
    """The facts about a person, or about any other entity, newest first."""
    browser = account.memory.browse
    return RecordPage.of(browser.facts(browser.profile(name), limit, cursor, outdated=outdated))


@router.get("/people/conversations", responses={404: {}})
def list_conversations_with(
    account: Bearer, name: Who, limit: SmallLimit = 50, cursor: Cursor = ""
) -> RecordPage:
    """The summaries of the conversations in which a person spoke, newest first."""
    browser = account.memory.browse
    return RecordPage.of(browser.conversations(browser.profile(name), limit, cursor))


@router.get("/people/commitments", responses={404: {}})
def list_commitments_with(
    account: Bearer, name: Who, limit: SmallLimit = 50, cursor: Cursor = ""
) -> RecordPage:
    """Those that a person made, or that name them. A page may be short and still go on."""
    browser = account.memory.browse
    return RecordPage.of(browser.commitments(browser.profile(name), limit, cursor))


@router.get("/graph", responses={404: {}})
def get_neighbourhood(
    account: Bearer, name: Who = ME, limit: SmallLimit = 50, cursor: Cursor = ""
) -> Neighbourhood:
    """A person, place or thing, and those that facts relate it to, retired facts included."""
    browser = account.memory.browse
    profile = browser.profile(name)
    found = browser.neighbours(profile, limit, cursor)
    items = [
        Neighbour(entity=each.entity, edges=[_edge(relation) for relation in each.relations])
        for each in found.items
    ]
    return Neighbourhood(entity=_entity(profile), items=items, next=found.next)


@router.get("/resources")
def list_resources(account: Bearer, limit: SmallLimit = 50, cursor: Cursor = "") -> RecordPage:
    """One record for each document, newest first: its summary, or its only passage."""
    return RecordPage.of(account.memory.browse.resources(limit, cursor))


@hub_router.get("/core", responses={403: {}})
def get_core(account: Bearer) -> Core:
    """The two blocks of core memory, which never leaves the hub."""
    account.require_private()
    blocks = account.memory.core()
    account.note_read(fact for block in Block for fact in account.memory.core_facts(block))
    return Core(human=blocks[Block.HUMAN], persona=blocks[Block.PERSONA])


def _entity(profile: browse.EntityProfile) -> Entity:
    return Entity(name=profile.name, type=profile.type, aliases=list(profile.aliases))


def _edge(relation: browse.GraphRelation) -> Edge:
    edge = relation.edge
    return Edge(
        subject=edge.subject.name,
        label=edge.label,
        object=edge.object.name,
        outdated=relation.outdated,
        fact=record_model(relation.fact),
    )

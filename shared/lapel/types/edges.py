"""The edges that a fact gives the graph."""

import re
from dataclasses import dataclass

from lapel.types.inputs import ME
from lapel.types.kinds import EntityType, Fact

_OWNED = re.compile(r"(?:(?:my|our)|(?P<owner>.+)['\u2019]s) (?P<role>.+)", re.IGNORECASE)
_ROLES = ("relative", "contact", "partner", "pet")


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    type: EntityType
    id: str = ""
    """What finds a person whose name alone would not."""


@dataclass(frozen=True, slots=True)
class GraphEdge:
    subject: Node
    label: str
    """Such as "lives in" or "sister"."""
    object: Node
    is_role: bool
    """Whether the label says what the object is to the subject."""
    in_passing: bool = False
    """It comes from the subject's alias ("my sister"), and so holds after the fact is retired."""


def edges_of(fact: Fact) -> list[GraphEdge]:
    """A fact's edges. "My sister Ana lives in Porto" gives Ana to Porto, and the wearer to Ana."""
    subject, found = Node(fact.subject, fact.subject_type), []
    if fact.object and fact.object_type:
        object = Node(fact.object, fact.object_type)
        found.append(GraphEdge(subject, _label(fact), object, is_role=fact.predicate in _ROLES))
    if fact.subject_type is EntityType.PERSON and (owned := _OWNED.fullmatch(fact.alias)):
        owner = Node(owned["owner"] or ME, EntityType.PERSON)
        found.append(GraphEdge(owner, owned["role"], subject, is_role=True, in_passing=True))
    return found


def _label(fact: Fact) -> str:
    words = fact.predicate.replace("_", " ")
    if fact.aspect:
        words = fact.aspect if fact.predicate in _ROLES else f"{words} {fact.aspect}"
    if fact.ended:
        return f"no longer {words}"
    return f"not: {words}" if fact.negated else words

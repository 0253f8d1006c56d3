"""The graph's part in a search: the facts about the entities that a query names."""

import re
from dataclasses import dataclass, field

from lapel.recall.query import Query
from lapel.store import Store
from lapel.store.mentions import MentionPart, entity_key
from lapel.text.stopwords import STOPWORDS
from lapel.types.inputs import ME

_LONGEST_NAME = 3  # words
_MOST_WORDS = 40
_MOST_ENTITIES = 6
_MOST_FACTS = 20
_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
# The words by which a question asks for a predicate.
_ASKED_BY = {
    "likes": "like likes love loves enjoy enjoys prefer prefers",
    "dislikes": "dislike dislikes hate hates",
    "favourite": "favourite favourites favorite favorites",
    "allergy": "allergic allergy allergies",
    "medication": "medication medications medicine medicines pills",
    "lives_in": "live lives living",
    "works_at": "work works job employer",
    "works_as": "job profession occupation",
    "studies": "study studies studying",
    "parked_at": "park parked",
    "drives": "drive drives",
    "pet": "pet pets",
    "speaks": "speak speaks language languages",
}
_PREDICATES = {predicate: frozenset(words.split()) for predicate, words in _ASKED_BY.items()}


@dataclass(frozen=True, slots=True)
class Entities:
    other_names: dict[str, str] = field(default_factory=dict)
    """A name for each word of the query that stands for someone: "ana" for "sister"."""
    facts: list[int] = field(default_factory=list)
    """Row numbers of the facts whose subject or object is a named entity."""
    triples: list[int] = field(default_factory=list)
    """Row numbers of the facts with a named entity as subject, and the predicate asked for."""


def named_in(store: Store, query: Query) -> Entities:
    words = _WORD.findall(query.text.casefold())[:_MOST_WORDS]
    phrases = {
        " ".join(words[at : at + length])
        for at, word in enumerate(words)
        for length in range(1, _LONGEST_NAME + 1)
        if word not in STOPWORDS
    }
    speakers = {entity_key(speaker) for speaker in query.speakers}
    names = store.mentions.known(phrases - speakers)[:_MOST_ENTITIES]
    found = Entities()
    for alias in list(names):
        # An alias counts only while it is one entity's: "my sister" is neither of two sisters.
        if (
            len(
                bearers := store.mentions.beside(alias, MentionPart.ALIAS, MentionPart.SUBJECT)
                - {alias}
            )
            == 1
        ):
            names += bearers
            found.other_names[alias.split()[-1]] = names[-1]
    subjects = {*names, *speakers}
    if query.first_person and not found.other_names:
        subjects.add(ME)
    for name in names:
        for part in (MentionPart.SUBJECT, MentionPart.OBJECT):
            found.facts.extend(store.mentions.of(name, part, limit=_MOST_FACTS))
    asked = [predicate for predicate, cues in _PREDICATES.items() if cues.intersection(words)]
    for name in subjects:
        for predicate in asked:
            found.triples.extend(
                store.mentions.of(name, MentionPart.SUBJECT, predicate, _MOST_FACTS)
            )
    return found

"""What the network can say about a clause and its words. Changing these means retraining."""

from enum import IntEnum, StrEnum, auto


class ClauseLabel(StrEnum):
    """What a clause does. All but the first five state a fact, and name its predicate."""

    CHAT = auto()
    """Small talk, a question, a wish, hearsay: nothing to keep."""
    HOW_TO = auto()
    STEP = auto()
    PROMISE = auto()
    SENSITIVE = auto()
    """It gives away someone's health or identity in passing, without stating a fact."""

    INSTRUCTION = auto()

    NAME = auto()
    AGE = auto()
    BIRTHDAY = auto()
    NATIONALITY = auto()
    RELIGION = auto()
    IDENTITY = auto()
    ALLERGY = auto()
    CONDITION = auto()
    MEDICATION = auto()
    TREATMENT = auto()
    MEASURE = auto()

    LIVES_IN = auto()
    COMES_FROM = auto()
    WORKS_AT = auto()
    STUDIES = auto()
    PARKED_AT = auto()
    LOCATED_AT = auto()
    SCHEDULED = auto()
    COSTS = auto()
    DRIVES = auto()
    FAVOURITE = auto()
    PARTNER = auto()
    RELATIVE = auto()
    CONTACT = auto()
    PET = auto()
    OWNS = auto()
    USES = auto()
    LIKES = auto()
    DISLIKES = auto()
    DOES = auto()
    DIET = auto()
    SPEAKS = auto()
    ATTRIBUTE = auto()
    IS = auto()
    DID = auto()
    PLANS = auto()


WORKS_AS = "works_as"
"""The predicate of a WORKS_AT clause that names a trade but no employer."""

LABELS = tuple(ClauseLabel)
FACTS = frozenset(LABELS[LABELS.index(ClauseLabel.INSTRUCTION) :])
HEALTH = frozenset(LABELS[LABELS.index(ClauseLabel.ALLERGY) : LABELS.index(ClauseLabel.LIVES_IN)])
PERSONAL = frozenset(LABELS[LABELS.index(ClauseLabel.NAME) : LABELS.index(ClauseLabel.LIVES_IN)])
"""Identity and health: core memory, when they are the wearer's."""
PERSON_RELATIONS = frozenset({ClauseLabel.RELATIVE, ClauseLabel.PARTNER, ClauseLabel.CONTACT})
OF_THINGS = frozenset({ClauseLabel.LOCATED_AT, ClauseLabel.SCHEDULED, ClauseLabel.COSTS})


class About(IntEnum):
    SPEAKER = 0
    LISTENER = 1
    PERSON = 2
    THING = 3


class Exposes(IntEnum):
    """Whose identity or health a clause gives away. Third parties count as nobody."""

    NOBODY = 0
    SPEAKER = 1
    LISTENER = 2


class Stance(IntEnum):
    HOLDS = 0
    NEGATED = 1
    ENDED = 2


class Opening(IntEnum):
    """Whether a word begins a clause."""

    NO = 0
    CLAUSE = 1
    SAME_SUBJECT = 2
    """As "and" does in "I live in Porto and work at home"."""


class WordRole(IntEnum):
    NONE = 0
    SUBJECT = 1
    ALIAS = 2
    ASPECT = 3
    OBJECT = 4
    CONDITION = 5


class MentionType(IntEnum):
    NONE = 0
    NAME = 1
    KIN = 2
    """A person who is known by their relation to another: "sister", "boss"."""
    PLACE = 3
    ORGANISATION = 4


CLAUSE_HEADS = (len(ClauseLabel), len(About), len(Exposes), len(Stance))
WORD_HEADS = (len(Opening), len(MentionType))

TOPICS = (
    "food",
    "music",
    "sport",
    "arts",
    "travel",
    "technology",
    "nature",
    "money",
    "work",
    "home",
    "people",
    "education",
    "leisure",
)

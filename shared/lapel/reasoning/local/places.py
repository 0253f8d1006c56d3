"""How large a place is. Two of different sizes may be one place, as Berlin and Kreuzberg are."""

import re
from enum import Enum, auto

from lapel.reasoning.local.cues import any_of
from lapel.text.word_lists import word_lists


class Size(Enum):
    COUNTRY = auto()
    REGION = auto()
    CITY = auto()
    """Large enough for people to name the district that they live in."""
    BOROUGH = auto()
    ROOM = auto()
    FLOOR = auto()
    COMPARTMENT = auto()
    SPOT = auto()
    """A town, a district, a drawer: whatever is not known to be larger."""


def _listed(names: str, dense: str = "") -> re.Pattern[str]:
    return any_of("|".join(names.split()).replace("_", " "), "|".join(dense.split()))


_ON_THE_MAP = {
    Size[size]: _listed(**lists) for size, lists in word_lists(__file__, "words")["places"].items()
}
_INDOORS = {
    Size.ROOM: re.compile(
        r"(?i)\b(?:\w*room|garage|kitchen|attic|loft|basement|cellar|shed|study|office|hall(?:way)?"
        r"|garden|house|home|car|car park|lot|building|upstairs|downstairs)$"
    ),
    Size.FLOOR: any_of("floor|level|deck|storey"),
    Size.COMPARTMENT: any_of("the (?:in\\w+|front|side|back|top|zip\\w*) (?:pocket|compartment)"),
}


def size_on_the_map(place: str) -> Size:
    return next((size for size, names in _ON_THE_MAP.items() if names.search(place)), Size.SPOT)


def size_indoors(place: str) -> Size:
    return next((size for size, words in _INDOORS.items() if words.search(place)), Size.SPOT)

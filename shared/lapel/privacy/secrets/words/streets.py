"""The words that addresses are made of."""

from lapel.privacy.secrets.phrases import Phrases, word_set
from lapel.text.word_lists import word_lists

_LISTS = word_lists(__file__, "streets")

STREETS = word_set(_LISTS["streets"])
MAYBE_STREETS = word_set(_LISTS["maybe_streets"])
ABBREVIATIONS: dict[str, str] = _LISTS["abbreviations"]
STREETS_FIRST = Phrases(_LISTS["streets_first"])
ALSO_ENGLISH = word_set(_LISTS["also_english"])
STREET_ENDINGS = Phrases(_LISTS["street_endings"])
BARE_ENDINGS = word_set(_LISTS["bare_endings"])
NUMBERED_STREETS = word_set(_LISTS["numbered_streets"])
SMALL_NAMES = word_set(_LISTS["small_names"])
PARTICLES = word_set(_LISTS["particles"])
FLATS = word_set(_LISTS["flats"])
DIRECTIONS = word_set(_LISTS["directions"])
POST_BOXES = Phrases(_LISTS["post_boxes"])
CUES = Phrases(_LISTS["cues"])
ANNOUNCING = Phrases(_LISTS["address"], _LISTS["announcing"])
ASKING = Phrases(_LISTS["address"], _LISTS["asking"])
NOT_POSTAL = word_set(_LISTS["not_postal"])
NOT_NAMES = word_set(_LISTS["not_names"])

BEFORE_TOWNS = frozenset({"in", "à", "en", "em"})

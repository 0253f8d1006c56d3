"""Words that announce a secret, and words that show that they do not."""

from itertools import product

from lapel.privacy.secrets.phrases import Phrases, PhraseTable, word_set
from lapel.text.word_lists import word_lists
from lapel.types.secret_labels import Label

_LISTS = word_lists(__file__, "cues")


def _labelled(listings: dict[str, str]) -> PhraseTable[Label]:
    return PhraseTable({Label[name]: words for name, words in listings.items()})


NAMES = _labelled(_LISTS["names"])
MISHEARD = _labelled(_LISTS["misheard"])
TERSE = _labelled(_LISTS["terse"])
LOCKED = _labelled(_LISTS["locked"])
ENTERING = Phrases(_LISTS["entering"])
LOGGING_IN = Phrases(_LISTS["logging_in"])
HARMLESS_KINDS = word_set(_LISTS["harmless_kinds"])
PUBLIC_KINDS = word_set(_LISTS["public_kinds"])
HARMLESS_TOPICS = Phrases(_LISTS["harmless_topics"])
HARMLESS = Phrases(_LISTS["harmless"])
KEYING = Phrases(_LISTS["keying"])
VAGUE_PASSWORDS = word_set(_LISTS["vague_passwords"])
PUBLIC_NAMES = Phrases(_LISTS["public_names"])
NUMBER_FOR = Phrases(_LISTS["number_for"])
OPENING = Phrases(_LISTS["opening"])
TAKING = Phrases(_LISTS["taking"])
AFTER_CODES = Phrases(_LISTS["after_codes"])
REQUIRING = Phrases(_LISTS["requiring"])
PLACES = word_set(_LISTS["places"])
MAKING = Phrases(_LISTS["making"])

SPELLED_PIN = Phrases(
    ", ".join(map(" ".join, product(("p", "pee", "pea"), ("i", "eye", "hi"), ("in", "en", "and"))))
)
"""The letters P, I and N, each taken for a word."""
LONG_NAMES = {
    "password": Label.PASSWORD,
    "passphrase": Label.PASSPHRASE,
    "passcode": Label.PIN,
    "combination": Label.LOCK_CODE,
}
"""Cues long enough to be recognised with a letter or two wrong."""

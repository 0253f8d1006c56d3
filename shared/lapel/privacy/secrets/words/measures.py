"""Words that give a number an everyday meaning."""

from lapel.privacy.secrets.phrases import Phrases, PhraseTable, word_set
from lapel.text.word_lists import word_lists

_LISTS = word_lists(__file__, "measures")

UNITS = Phrases(_LISTS["units"])
SUFFIXES = word_set(_LISTS["suffixes"])
NUMBERED = PhraseTable({int(most): words for most, words in _LISTS["numbered"].items()})
NUMBER_SIGNS = Phrases(_LISTS["number_signs"])
ROUGHLY = Phrases(_LISTS["roughly"])
AMOUNTING = Phrases(_LISTS["amounting"])
QUANTITIES = Phrases(_LISTS["quantities"])
BILLING = Phrases(_LISTS["billing"])
OF_A_SALE = Phrases(_LISTS["of_a_sale"])
HOW_MUCH = Phrases(_LISTS["how_much"])
MONTHS = word_set(_LISTS["months"])

CURRENCY_SIGNS = frozenset("$€£¥₩₹₽")

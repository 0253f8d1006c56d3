"""Number words, and the names of letters and symbols."""

from lapel.privacy.secrets.phrases import Phrases, PhraseTable, word_set
from lapel.text.word_lists import word_lists

_LISTS = word_lists(__file__, "numbers")

NUMBER_WORDS: dict[str, str] = _LISTS["number_words"]
SOUND_ALIKES: dict[str, str] = _LISTS["sound_alikes"]
KOREAN_COPULA_ENDINGS = word_set(_LISTS["korean_copula_endings"])
RADIO_ALPHABET = word_set(_LISTS["radio_alphabet"])
CASE_WORDS: PhraseTable[str] = PhraseTable(_LISTS["case_words"])
SYMBOLS: PhraseTable[str] = PhraseTable(_LISTS["symbols"])
BETWEEN_GROUPS = Phrases(_LISTS["between_groups"])
AMBIGUOUS = word_set(_LISTS["ambiguous"])

VALUES = (*range(20), *range(20, 100, 10), 100, 1000)
AND = {"en": "and", "es": "y", "fr": "et", "de": "und", "nl": "en", "pt": "e"}
COMPOUNDING = ("de", "nl", "it", "es", "pt", "ru")
"""Languages that write some numbers as one word: "achtundvierzig", "veintiuno"."""
UNITS_FIRST = ("de", "nl")
REPEATS = {"double": 2, "triple": 3, "treble": 3, "quadruple": 4, "doble": 2, "doppel": 2}

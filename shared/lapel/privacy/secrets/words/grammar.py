"""The small words that join a cue to its value, and that a value is not made of."""

from lapel.privacy.secrets.phrases import Phrases, word_set
from lapel.text.word_lists import word_lists

_LISTS = word_lists(__file__, "grammar")

COPULAS = Phrases(_LISTS["copulas"])
FILLERS = Phrases(_LISTS["fillers"])
POINTERS = word_set(_LISTS["pointers"])
LEAD_INS = Phrases(_LISTS["copulas"], _LISTS["fillers"], _LISTS["lead_ins"])
CORRECTIONS = Phrases(_LISTS["corrections"])
CHANGING = Phrases(_LISTS["changing"])
NAMING = Phrases(_LISTS["naming"])
CLAUSE_OPENERS = word_set(_LISTS["clause_openers"])
PREPOSITIONS = word_set(_LISTS["prepositions"])
TELLERS = word_set(_LISTS["tellers"])
DETERMINERS = word_set(_LISTS["determiners"])
ASKING = Phrases(_LISTS["asking"])
FUNCTION_WORDS = word_set(_LISTS["function_words"])
HESITATIONS = word_set(_LISTS["hesitations"])
OWNERS = Phrases(_LISTS["owners"])
POINTING_BACK = Phrases(_LISTS["pointing_back"])
GOING_ON = Phrases(_LISTS["fillers"], _LISTS["going_on"])
BEGINNING = Phrases(_LISTS["beginning"])
TRAILING = Phrases(_LISTS["fillers"], _LISTS["trailing"])
DEGREES = word_set(_LISTS["degrees"])
OFFERING = Phrases(_LISTS["offering"])
INSIDE_PHRASES = word_set(_LISTS["inside_phrases"])
INSIDE_DICTATION = word_set(_LISTS["inside_dictation"])
OBJECTS = word_set(_LISTS["objects"])
BEFORE_NAMES = word_set(_LISTS["before_names"])
TELLING = Phrases(_LISTS["telling"])

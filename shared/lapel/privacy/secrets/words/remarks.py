"""What people say about a password, as opposed to what they choose as one."""

from lapel.privacy.secrets.phrases import Phrases, word_set
from lapel.text.word_lists import word_lists

_LISTS = word_lists(__file__, "remarks")

WORDS = word_set(_LISTS["words"])
ALSO_IN_PASSWORDS = word_set(_LISTS["also_in_passwords"])
NOUNS_ALL_THE_SAME = word_set(_LISTS["nouns_all_the_same"])
OPENERS = word_set(_LISTS["openers"])
SPELLING_HINTS = Phrases(_LISTS["spelling_hints"])
EAST_ASIAN = word_set(_LISTS["east_asian"])
APPENDING = Phrases(_LISTS["appending"])
ON_SIGNS = word_set(_LISTS["on_signs"])

ENDINGS = ("ed", "ing", "ly", "able", "ible", "ous", "ive", "less")

"""English words that say nothing of what a text is about."""

from lapel.text.word_lists import word_lists

STOPWORDS: frozenset[str] = frozenset(word_lists(__file__, "stopwords")["english"].split())

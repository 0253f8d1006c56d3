"""Which weights go with which text model, and which languages they can judge."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from lapel.errors import ModelError
from lapel.models.embedder import MULTILINGUAL_TEXT_MODEL
from lapel.settings import ENGLISH_TEXT_MODEL
from lapel.text.word_lists import word_lists


@dataclass(frozen=True, slots=True)
class WeightSet:
    """A set of trained weights, and the one text model whose vectors they were trained on."""

    name: str
    model: str
    languages: frozenset[str]

    @property
    def weights(self) -> Path:
        return Path(__file__).parent / "weights" / f"{self.name}.npz"


WEIGHT_SETS = (
    WeightSet("english", ENGLISH_TEXT_MODEL, frozenset({"en"})),
    WeightSet(
        "multilingual", MULTILINGUAL_TEXT_MODEL, frozenset({"en", "ko", "zh", "es", "de", "fr"})
    ),
)


def model_for(language: str) -> str:
    """The text model for a wearer who speaks this language, given as `ko` or `en-GB`."""
    english = language.lower().replace("_", "-").partition("-")[0] == "en"
    return ENGLISH_TEXT_MODEL if english else MULTILINGUAL_TEXT_MODEL


def weight_set_for(model: str) -> WeightSet:
    for edition in WEIGHT_SETS:
        if edition.model == model:
            return edition
    known = " or ".join(edition.model for edition in WEIGHT_SETS)
    raise ModelError(f"The local reasoner has no weights for {model}; it needs {known}")


_COMMON_WORDS: dict[str, str] = word_lists(__file__, "words")["languages"]
_LANGUAGES_OF: dict[str, list[str]] = {}
for _language, _words in _COMMON_WORDS.items():
    for _word in _words.split():
        _LANGUAGES_OF.setdefault(_word, []).append(_language)
_ALSO_NAMES = frozenset({"Al", "Ben", "Dan", "Ella", "Mia", "Min"})
"""Common words of other languages, which in "Ben lives in Oslo" are people."""
_SCRIPTS = {"HANGUL": "ko", "CJK": "zh", "HIRAGANA": "ja", "KATAKANA": "ja"}
_PLACEHOLDER = re.compile(r"\[me\]|\[vault: [^\]]*\]")
_LATIN = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff-]+")


def is_written_in(text: str, languages: frozenset[str], knows: Callable[[str], bool]) -> bool:
    """Whether every sentence is in one of `languages`.

    It goes by script, and for Latin letters by common words and those that the model `knows`. A few
    words that could be names belong to every language.
    """
    sentences = re.split(r"[.!?。！？\n]", _PLACEHOLDER.sub(" ", text))
    return all(
        _script_fits(sentence, languages) and _words_fit(_LATIN.findall(sentence), languages, knows)
        for sentence in sentences
    )


def _script_fits(sentence: str, languages: frozenset[str]) -> bool:
    if sentence.isascii():
        return True
    foreign = [
        letter
        for letter in sentence
        if letter.isalpha() and _script(letter) not in {"latin", *languages}
    ]
    if any(_script(letter) in {"ko", "zh", "ja"} for letter in foreign):
        # Three characters make a name, unless they are "I" or Japanese grammar.
        return len(foreign) <= 3 and not re.search("[我\u3040-\u309f]", "".join(foreign))
    return len(foreign) <= 3 or all(word.istitle() for word in sentence.split())


def _words_fit(words: list[str], languages: frozenset[str], knows: Callable[[str], bool]) -> bool:
    voting = [
        word
        for word, following in zip_longest(words, words[1:], fillvalue="")
        if not (word in _ALSO_NAMES and (not following or knows(following)))
    ]
    votes = Counter(language for word in voting for language in _LANGUAGES_OF.get(word.lower(), ()))
    ours = max(votes[language] for language in languages)
    theirs = max((count for each, count in votes.items() if each not in languages), default=0)
    if ours > max(theirs, 1):
        return True
    plain = [word for word in words if word.islower()]
    strange = sum(not knows(word) for word in plain)
    if theirs > ours:
        return not plain or (theirs < 2 and not strange)
    return strange < 3 or strange < 0.7 * len(plain)


def _script(letter: str) -> str:
    name = unicodedata.name(letter, "").partition(" ")[0]
    return _SCRIPTS.get(name, name.lower())

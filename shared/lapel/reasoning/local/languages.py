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


@dataclass(frozen=True, slots=True)
class Edition:
    """A set of trained weights, which only makes sense of the vectors of its own text model."""

    name: str
    model: str
    languages: frozenset[str]

    @property
    def weights(self) -> Path:
        return Path(__file__).parent / "weights" / f"{self.name}.npz"


EDITIONS = (
    Edition("english", ENGLISH_TEXT_MODEL, frozenset({"en"})),
    Edition(
        "multilingual", MULTILINGUAL_TEXT_MODEL, frozenset({"en", "ko", "zh", "es", "de", "fr"})
    ),
)


def model_for(language: str) -> str:
    """The text model for a wearer who speaks this language, given as `ko` or `en-GB`."""
    english = language.lower().replace("_", "-").partition("-")[0] == "en"
    return ENGLISH_TEXT_MODEL if english else MULTILINGUAL_TEXT_MODEL


def edition_for(model: str) -> Edition:
    for edition in EDITIONS:
        if edition.model == model:
            return edition
    known = " or ".join(edition.model for edition in EDITIONS)
    raise ModelError(f"The local reasoner has no weights for {model}; it needs {known}")


_COMMON_WORDS = {
    "en": """the a an and or but of to in on at for with from by is are was were be been am i you he
        she it we they my your his her our their me this that not no yes have has had do does did
        will would can what where when who how so if as up out just about there then m s t ll
        ve re all some very like get got go good love thanks please now new see take know think""",
    "es": """el la los las un una y pero de del en con por para es son soy estoy está tengo tiene yo
        mi mis me su que qué no muy al se lo llamo años hola gracias vivo tomo a como hay""",
    "de": """der die das den dem ein eine einen und aber von zu mit für ist sind bin ich du er sie
        wir mein meine mir mich nicht habe hat auf im gegen auch sehr heiße jahre nehme es in""",
    "fr": """le la les un une et mais de des du en dans avec pour est sont suis je j tu il elle nous
        vous mon ma mes ne pas ai au aux que qui très appelle ans bonjour merci à c d l m me""",
    "pt": """o os as um uma e mas de do da dos em na no com para é são sou estou tenho eu meu minha
        não que muito ao chamo anos você obrigado nome tomo a me""",
    "it": """il lo la gli le un una e ma di del della che con per è sono ho io mi mio mia non molto
        alle al chiamo anni sei ciao grazie prendo in a""",
    "nl": """de het een en maar van naar met voor is zijn ben ik jij hij wij mijn niet heb heeft op
        ook heet jaar dat in""",
    "sv": "och men av till med för är jag du han hon vi min mitt inte har på att det ett heter mot",
    "da": "og men af av til med er jeg du han hun vi min mit ikke har på det et hedder heter",
    "pl": "i ale z na w jest jestem mam nie się mój moja że to lat nazywam mieszkam",
    "cs": "a ale s na v je jsem mám se můj moje že to jmenuji",
    "ro": "și dar de la cu pentru este sunt am eu meu mea nu în că mă ani",
    "tr": "ve ama bir bu ben benim sen için ile var yok değil çok adım",
    "id": "dan tapi yang di ke dari dengan untuk saya aku tidak ini itu adalah punya nama",
    "fi": "ja mutta on olen minä minun minulla ei se että nimeni",
    "hu": "és de a az egy van vagyok nem én hogy nevem",
    "vi": "và nhưng của là tôi không có bị với tên",
    "tl": "ang ng mga sa ako ko ay hindi may si",
    "sw": "na wa ni mimi nina kwa jina langu",
}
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
    """Tells by script, and for Latin letters by common words and those that the model `knows`.

    It takes any one sentence in another language to say no. A few words that could be names
    belong to every language.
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

"""The wearer's name, which becomes `[me]` in whatever may sync."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

from lapel.store.facts import NAME_PREDICATE as NAME_PREDICATE
from lapel.store.facts import name_facts as name_facts
from lapel.store.facts import wearer_names as wearer_names
from lapel.store.spellings import LETTER
from lapel.types.inputs import NAME_MASK as NAME_MASK

_UNSPACED_NAME = re.compile(r"[\u4e00-\u9fff\uac00-\ud7af]{3}")
_BETWEEN = re.compile(r"[\s-]+")
_LONG_PART = re.compile(r"[^\s-]{4,}")
_NOT_NAMES = frozenset(
    {"al", "bin", "da", "de", "del", "der", "di", "dr", "la", "le", "van", "von"}
)
_ALSO_WORDS = frozenset(
    """
    amber april art august autumn baker bill black brook brown carol cliff cook dawn dean drew earl
    faith frank gene grace grant gray green guy hall hazel hill holly hope hunter iris ivy jack joy
    june king lily long mark max may miles olive page park pat penny price ray rich rob rose ruby
    sandy sky stone sue summer violet west white will wood young
    """.split()  # noqa: SIM905
)
# "Will you come?", "Mark the date" and "May 5" name nobody.
_AS_A_WORD = r"(?!\s+(?:I|you|he|she|it|we|they|the|this|that|\d+(?:st|nd|rd|th)?)\b)"


def whole_words(pattern: str) -> str:
    """The pattern, where it is not part of a longer word."""
    return f"(?<!{LETTER})(?:{pattern})(?!{LETTER})"


def spellings(name: str) -> str:
    """A pattern for the name in any spacing, with or without its accents.

    `store/spellings.py` must find all that it matches as whole words.
    """
    if name.lower() in _ALSO_WORDS:
        return f"(?-i:{name.capitalize()}|{name.upper()}){_AS_A_WORD}"
    return r"[\s_-]+".join("".join(map(_accented, word)) for word in _BETWEEN.split(name))


def name_pattern(names: Iterable[str]) -> re.Pattern[str] | None:
    """Matches each full name and each part of one."""
    return _name_pattern(frozenset(names))


@lru_cache(maxsize=128)  # each search asks for those of the speakers
def _name_pattern(names: frozenset[str]) -> re.Pattern[str] | None:
    options = "|".join(map(spellings, name_forms(names)))
    return re.compile(whole_words(options), re.IGNORECASE) if options else None


def name_forms(names: Iterable[str]) -> list[str]:
    """Each full name and each part of one, the longest first."""
    forms = {form for name in names for form in (name, *_parts(name)) if form != NAME_MASK}
    forms = {form for form in forms if len(form) > 1 and form.lower().rstrip(".") not in _NOT_NAMES}
    return sorted(forms, key=lambda form: (-len(form), form))


def mask_names(text: str, names: Iterable[str]) -> str:
    pattern = name_pattern(names)
    return pattern.sub(NAME_MASK, text) if pattern else text


def _parts(name: str) -> list[str]:
    """The parts of a name that are masked too. Of a Chinese or Korean one, the given name."""
    if _UNSPACED_NAME.fullmatch(name):
        return [name[1:]]
    return [*name.split(), *_LONG_PART.findall(name)]  # of "Lima-Souza", but not of "Min-jun"


@cache
def _accented(letter: str) -> str:
    if letter in "'’":
        return "['’]?"
    base = unicodedata.normalize("NFD", letter.lower())[0]
    if not (base.isascii() and base.isalpha()):
        return re.escape(letter)
    latin = map(chr, [*range(0xC0, 0x250), *range(0x1E00, 0x1F00)])
    return f"[{base}{''.join(c for c in latin if unicodedata.normalize('NFD', c)[0] == base)}]"

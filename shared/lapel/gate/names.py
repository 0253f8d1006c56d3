"""The wearer's name, which becomes `[me]` in whatever may sync."""

import re
from collections.abc import Iterable

from lapel.inputs import ME
from lapel.kinds import CoreFact
from lapel.store import Store
from lapel.store.mentions import Part

NAME_MASK = "[me]"
NAME_PREDICATE = "name"

_LETTER = r"[^\W\d_\u3040-\u9fff\uac00-\ud7af]"  # CJK text runs on without spaces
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
    return f"(?<!{_LETTER})(?:{pattern})(?!{_LETTER})"


def name_pattern(names: Iterable[str]) -> re.Pattern[str] | None:
    """Matches each full name and each part of one."""
    forms = {form for name in names for form in (name, *name.split()) if form != NAME_MASK}
    forms = {form for form in forms if len(form) > 1 and form.lower().rstrip(".") not in _NOT_NAMES}
    if not forms:
        return None
    options = [
        f"(?-i:{form.capitalize()}|{form.upper()}){_AS_A_WORD}"
        if form.lower() in _ALSO_WORDS
        else r"[\s_-]+".join(map(re.escape, form.split()))
        for form in sorted(forms, key=len, reverse=True)
    ]
    return re.compile(whole_words("|".join(options)), re.IGNORECASE)


def wearer_names(store: Store) -> set[str]:
    """Every name that core holds for the wearer, former ones included."""
    records = store.numbered(store.mentions.of(ME, Part.SUBJECT, NAME_PREDICATE)).values()
    facts = (record.fields for record in records)
    return {fact.object for fact in facts if isinstance(fact, CoreFact) and fact.object}


def mask_names(text: str, names: Iterable[str]) -> str:
    pattern = name_pattern(names)
    return pattern.sub(NAME_MASK, text) if pattern else text

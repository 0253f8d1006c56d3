"""Tells a speaker's name before a colon from a field's name or the start of a sentence."""

import re

from lapel.text.word_lists import word_lists

_LISTS = word_lists(__file__, "labels")
_FIELDS = frozenset(_LISTS["fields"].split())
_PARTICLES = frozenset(_LISTS["particles"].split())
_ASIDE = re.compile(r" ?\([^()]*\)")
_WORD = re.compile(r"[^\W_][\w.'’@+-]*,?")
_MOST_WORDS = 4


def is_field(label: str) -> bool:
    """Whether it names a field, as `Subject`, `Step 2` or `Prep time` do.

    A lone `A` does not, since it may be a speaker.
    """
    words = [word for word in label.lower().split() if not word.isdigit()]
    if words == ["a"]:
        return False
    return bool(words) and words[0] != "dr" and (words[0] in _FIELDS or " ".join(words) in _FIELDS)


def is_name(label: str) -> bool:
    """Whether it looks like a name: `Ana`, `Dr. de Wit (guest)`, `SPEAKER_01` or `ana`."""
    words = _ASIDE.sub("", label).split()
    if not 0 < len(words) <= _MOST_WORDS or is_field(label) or words[0][0].isdigit():
        return False
    if not all(map(_WORD.fullmatch, words)):
        return False
    lower = [word for word in words if word.islower() and word not in _PARTICLES]
    return not lower or len([word for word in words if not word.isdigit()]) == 1

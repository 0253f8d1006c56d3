"""Finds secrets in speech, typed text and text read from frames. Pure: no I/O and no model.

Each line is cut into tokens, numbers and cues (`parsed_line`). A cue is a word that announces a
secret, such as "PIN". Finders then claim spans of the line: `keys` by their form, `addresses` by
their parts, `passwords` and `codes` by their position beside a cue, and `repeats` by what the vault
knows. `dialogue` carries cues between lines, `receipts` knows the rows of a frame, and `detector`
runs them all. The vocabulary is in `words`.
"""

from lapel.privacy.secrets.detector import Opinion, find_secrets
from lapel.privacy.secrets.repeats import canonical
from lapel.privacy.secrets.words.numbers import NUMBER_WORDS
from lapel.types.secret_labels import Background, Finding, Known, Label, Line, RecentSecret

__all__ = [
    "LANGUAGES",
    "Background",
    "Finding",
    "Known",
    "Label",
    "Line",
    "Opinion",
    "RecentSecret",
    "canonical",
    "find_secrets",
]

LANGUAGES: frozenset[str] = frozenset(NUMBER_WORDS)
"""ISO 639-1 codes of the languages whose cue words and number words the detector knows."""

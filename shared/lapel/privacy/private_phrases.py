"""Words that the user has marked as private, and that stay so when they are said again.

Only keyed hashes are kept, so that forgetting the words leaves no trace of them here.
"""

import json
import re
from collections.abc import Callable

from lapel.store import Store

PHRASES = "private_phrases"
_UNIT = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|\d|[^\W\d_\u3040-\u9fff\uac00-\ud7af]+")
"""A word, a digit, or a character of a script whose words run together."""


class PrivatePhrases:
    def __init__(self, store: Store, digest: Callable[[str], str]) -> None:
        self._store = store
        self._digest = digest

    def add(self, phrase: str) -> None:
        if units := _units(phrase):
            with self._store.transaction():
                self._save(self._lengths() | {self._hashed(units): len(units)})

    def lift(self, phrase: str) -> bool:
        """Removes a phrase, and returns whether it was there."""
        with self._store.transaction():
            lengths = self._lengths()
            if was_private := lengths.pop(self._hashed(_units(phrase)), None):
                self._save(lengths)
        return bool(was_private)

    def are_in(self, text: str) -> bool:
        lengths = self._lengths()
        units = _units(text) if lengths else []
        return any(
            self._hashed(units[start : start + length]) in lengths
            for length in set(lengths.values())
            for start in range(len(units) - length + 1)
        )

    def _lengths(self) -> dict[str, int]:
        """Each phrase's length in units, by its hash."""
        return dict(json.loads(self._store.meta(PHRASES) or "{}"))

    def _save(self, lengths: dict[str, int]) -> None:
        self._store.set_meta(PHRASES, json.dumps(lengths))

    def _hashed(self, units: list[str]) -> str:
        return self._digest(f"private {' '.join(units)}")


def _units(text: str) -> list[str]:
    return _UNIT.findall(text.casefold())

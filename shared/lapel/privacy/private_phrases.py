"""Words that the user has marked as private, and that stay so when they are said again.

Only salted hashes are kept, so that forgetting the words leaves no trace of them here. The salt
is not the hub's key, so an export can carry them to a hub that has another.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lapel.store import Store

PHRASES = "private_phrases"
_HEX = 16
"""The length of a salt, and of a hash."""
_UNIT = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|\d|[^\W\d_\u3040-\u9fff\uac00-\ud7af]+")
"""A word, a digit, or a character of a script whose words run together."""


class HashedPhrase(NamedTuple):
    salt: str
    hash: str
    length: int
    """In units."""


class PrivatePhrases:
    def __init__(self, store: Store, digest: Callable[[str], str]) -> None:
        self._store = store
        self._salt = digest("private phrases")

    def add(self, phrase: str) -> None:
        if units := _units(phrase):
            self.adopt([_hashed(self._salt, units)])

    def adopt(self, phrases: Iterable[HashedPhrase]) -> None:
        with self._store.transaction():
            self._save({*self.hashed(), *phrases})

    def lift(self, phrase: str) -> bool:
        """Removes a phrase, and returns whether it was there."""
        with self._store.transaction():
            known = set(self.hashed())
            if found := known & {_hashed(each.salt, _units(phrase)) for each in known}:
                self._save(known - found)
        return bool(found)

    def are_in(self, text: str) -> bool:
        known = set(self.hashed())
        units = _units(text) if known else []
        return any(
            _hashed(salt, units[start : start + length]) in known
            for salt, length in {(each.salt, each.length) for each in known}
            for start in range(len(units) - length + 1)
        )

    def hashed(self) -> list[HashedPhrase]:
        lengths = json.loads(self._store.meta(PHRASES) or "{}")
        return sorted(HashedPhrase(key[:_HEX], key[_HEX:], n) for key, n in lengths.items())

    def _save(self, phrases: Iterable[HashedPhrase]) -> None:
        lengths = {each.salt + each.hash: each.length for each in sorted(phrases)}
        self._store.set_meta(PHRASES, json.dumps(lengths))


def _hashed(salt: str, units: list[str]) -> HashedPhrase:
    digest = hashlib.blake2b(" ".join(units).encode(), key=salt.encode(), digest_size=_HEX // 2)
    return HashedPhrase(salt, digest.hexdigest(), len(units))


def _units(text: str) -> list[str]:
    return _UNIT.findall(text.casefold())

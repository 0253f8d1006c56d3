"""A client's metadata as sentences, which is what the reasoner can judge."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lapel.store.metadata import Metadata, texts_in

_OF_A_PERSON = re.compile(r"My (?:\w+ )*?(?:birth\w*|age) (?:\w+ )?is\b")
_SENTENCE = 3  # words
_WORD_BREAK = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])")


class Pair(NamedTuple):
    key: str
    value: str

    @property
    def statement(self) -> str:
        return f"My {self.key} is {self.value}."


def words_of(key: str) -> str:
    return _WORD_BREAK.sub(" ", key)


def statements_in(metadata: Metadata, is_of_health: Callable[[Pair], bool]) -> Iterator[str]:
    """Yields first-person sentences for what the metadata may say about its sender."""
    for key, value in texts_in(metadata):
        pair = Pair(words_of(key).lower(), value)
        if len(value.split()) >= _SENTENCE:
            yield value
        # Any "my … is" with an id or a user name in it would pass for an identity.
        is_words = not any(map(str.isdigit, value))
        if _OF_A_PERSON.search(pair.statement) or (is_words and is_of_health(pair)):
            yield pair.statement

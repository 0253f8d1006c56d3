"""`memory.review`: what was suggested from overheard talk, and what the user says of it."""

from collections.abc import Iterable

from lapel.memory.ledger.verdicts import add_dismissed_names, dismissed_names
from lapel.store import Store
from lapel.store.review import count_suggestions, latest_suggestions
from lapel.types.kinds import Verdict
from lapel.types.records import Record
from lapel.write.review import judge


class Review:
    def __init__(self, store: Store) -> None:
        self._store = store

    def waiting(self, limit: int) -> list[Record]:
        """The latest to-dos and facts that the user has not dealt with, in the order of capture."""
        return latest_suggestions(self._store, limit)

    def count(self, most: int) -> int:
        """How many wait, counting no further than `most`."""
        return count_suggestions(self._store, most)

    def keep(self, id: str) -> Record:
        """No later reading replaces it. It also brings back one that was dismissed."""
        return judge(self._store, id, Verdict.KEPT)

    def dismiss(self, id: str) -> Record:
        """It leaves every list, and is not filed again. What was said stays."""
        return judge(self._store, id, Verdict.DISMISSED)

    def dismissed_names(self) -> set[str]:
        """On a hub: the fingerprints of the names that are not to be suggested for a voice."""
        return dismissed_names(self._store)

    def dismiss_names(self, fingerprints: Iterable[str]) -> None:
        add_dismissed_names(self._store, fingerprints)

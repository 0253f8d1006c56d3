"""Following a hub's erasures, in the cloud, into records that the hub may not have."""

import re
from collections.abc import Collection
from dataclasses import replace

from lapel.privacy.redaction import BLANK, Redactor
from lapel.store import Store
from lapel.text.spans import PLACEHOLDER, edits_between, shifted
from lapel.types.kinds import Kind
from lapel.types.records import Author, Record, Role


class ErasureCascade:
    def __init__(self, store: Store, hub: str, kinds: Collection[Kind], cursor: int) -> None:
        self._store = store
        self._hub = hub
        self._kinds = kinds
        self._cursor = cursor

    def follow_end(self, id: str) -> None:
        """The hub erases what it is sent that rested on this. It is not sent a kind that is off."""
        for dependent in self._store.dependents(id):
            told = any(s.id == id and s.role is not Role.REPEATS for s in dependent.sources)
            stands = dependent.author is Author.USER and any(s.id != id for s in dependent.sources)
            if told and not stands and dependent.kind not in self._kinds:
                Redactor(self._store).erase(dependent.id)

    def follow_intersection(self, id: str) -> None:
        """A span may be of either side's text, so what a model made goes, to be made again."""
        for dependent in self._store.dependents(id):
            told = any(s.id == id and s.role is not Role.REPEATS for s in dependent.sources)
            if told and dependent.author is not Author.USER:
                Redactor(self._store).erase(dependent.id)

    def follow_blanks(self, old: Record, new: Record, *, doubtful: bool) -> None:
        """What the hub last wrote, it has seen to itself.

        After a restore, which is `doubtful`, another hub's record may rest on the new text already.
        """
        dependents = [] if old.sources else self._store.dependents(old.id)
        edits = edits_between(old.text, new.text) if dependents else []
        for dependent in dependents:
            seq, origin = self._store.replica.last_change(dependent.id)
            is_left = origin and (doubtful or origin.startswith(f"{self._hub}/"))
            if _still_says(dependent, old, new):
                Redactor(self._store).erase(dependent.id)
            if is_left or self._store.is_erased(dependent.id):
                continue
            ours = [s for s in dependent.sources if s.id == old.id]
            was_spared = dependent.author is Author.USER and seq <= self._cursor
            if not was_spared and any(s.overlaps(e.start, e.end) for s in ours for e in edits):
                if all(source.role is Role.REPEATS for source in ours):  # it lent no words
                    others = tuple(s for s in dependent.sources if s not in ours)
                    self._store.put(replace(dependent, sources=others))
                else:
                    Redactor(self._store).erase(dependent.id)
                continue
            moved = {s: shifted((s.start, s.end), edits) for s in ours}
            sources = tuple(
                replace(s, start=moved[s][0], end=moved[s][1]) if s in moved else s
                for s in dependent.sources
            )
            if sources != dependent.sources:
                self._store.put(replace(dependent, sources=sources))


def _still_says(dependent: Record, old: Record, new: Record) -> bool:
    """Whether it has a word that its only source has lost. Its spans may be of yet another text."""
    if dependent.author is Author.USER or any(s.id != old.id for s in dependent.sources):
        return False
    if new.text == BLANK:  # as after a `Blank`, though the hub's own copy keeps most of its words
        return False
    return bool((_words(old) - _words(new)) & _words(dependent))


def _words(record: Record) -> set[str]:
    return set(re.findall(r"\w+", PLACEHOLDER.sub(" ", record.text)))

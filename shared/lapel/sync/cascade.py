"""In the cloud: passing a hub's erasures on to derived records that the hub may not have."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from lapel.privacy.redaction import BLANK, REINSTATED, Redactor
from lapel.store import Store
from lapel.store.lookups import replaced_by
from lapel.store.refinement import is_withdrawn
from lapel.text.spans import PLACEHOLDER, edits_between, shifted
from lapel.types.kinds import Kind
from lapel.types.records import Author, Record, Role


class ErasureCascade:
    def __init__(self, store: Store, hub: str, kinds: Collection[Kind], cursor: int) -> None:
        self._store = store
        self._hub = hub
        self._kinds = kinds
        self._cursor = cursor

    def after_erasure(self, id: str) -> None:
        """Erase the dependents of an erased record whose kind this hub does not sync.

        The hub is never sent those, and erases the other kinds itself. A record that the user has
        edited survives if it has another source.
        """
        for dependent in self._store.dependents(id):
            rests_on_it = any(s.id == id and s.role is not Role.REPEATS for s in dependent.sources)
            survives = dependent.author is Author.USER and any(
                s.id != id for s in dependent.sources
            )
            if rests_on_it and not survives and dependent.kind not in self._kinds:
                Redactor(self._store).erase(dependent.id)

    def after_successors_went(self, erased: Sequence[Record], ids: Collection[str]) -> None:
        """Reinstate the facts that the `erased` records had retired, or a tombstone in `ids`.

        Hubs leave that to the cloud. A fact that has become private still holds, so what it retired
        stays retired.
        """
        for record in erased:
            Redactor(self._store).reinstate_predecessors(record)
        gone = self._store.erased_among(ids) if ids else ()
        for fact in replaced_by(self._store, gone) if gone else ():
            if not is_withdrawn(self._store, str(fact.replaced_by)):
                self._store.put(replace(fact, valid_until=None, replaced_by=None), REINSTATED)

    def after_intersection(self, id: str) -> None:
        """Erase what a model derived from a record whose two copies were intersected.

        Its spans may refer to either side's text, so it has to be derived again.
        """
        for dependent in self._store.dependents(id):
            rests_on_it = any(s.id == id and s.role is not Role.REPEATS for s in dependent.sources)
            if rests_on_it and dependent.author is not Author.USER:
                Redactor(self._store).erase(dependent.id)

    def after_redaction(self, old: Record, new: Record, *, after_restore: bool) -> None:
        """Erase the dependents that rest on words which a turn lost, and move the others' spans.

        A dependent that this hub wrote last is left to the hub, which has dealt with it. With
        `after_restore`, so is any other hub's, since its spans may fit the new text already. Either
        is still erased if it repeats a lost word.
        """
        dependents = [] if old.sources else self._store.dependents(old.id)
        edits = edits_between(old.text, new.text) if dependents else []
        for dependent in dependents:
            seq, origin = self._store.replica.last_change(dependent.id)
            is_up_to_a_hub = origin and (after_restore or origin.startswith(f"{self._hub}/"))
            if _still_says(dependent, old, new):
                Redactor(self._store).erase(dependent.id)
            if is_up_to_a_hub or self._store.is_erased(dependent.id):
                continue
            spans = [s for s in dependent.sources if s.id == old.id]
            hub_kept_it = dependent.author is Author.USER and seq <= self._cursor
            if not hub_kept_it and any(s.overlaps(e.start, e.end) for s in spans for e in edits):
                if all(source.role is Role.REPEATS for source in spans):  # it lent no words
                    others = tuple(s for s in dependent.sources if s not in spans)
                    self._store.put(replace(dependent, sources=others))
                else:
                    Redactor(self._store).erase(dependent.id)
                continue
            moved = {s: shifted((s.start, s.end), edits) for s in spans}
            sources = tuple(
                replace(s, start=moved[s][0], end=moved[s][1]) if s in moved else s
                for s in dependent.sources
            )
            if sources != dependent.sources:
                self._store.put(replace(dependent, sources=sources))


def _still_says(dependent: Record, old: Record, new: Record) -> bool:
    """Whether a model's record has a word that its only source has lost.

    It compares words, since the record's spans may refer to yet another version of the text.
    """
    if dependent.author is Author.USER or any(s.id != old.id for s in dependent.sources):
        return False
    if new.text == BLANK:  # as after a `Blank`, though the hub's own copy keeps most of its words
        return False
    return bool(lost_words(old, new) & _words(dependent))


def lost_words(old: Record, new: Record) -> set[str]:
    return _words(old) - _words(new)


def _words(record: Record) -> set[str]:
    return set(re.findall(r"\w+", PLACEHOLDER.sub(" ", record.text)))

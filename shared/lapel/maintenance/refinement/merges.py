"""Making one record of two, and keeping that true when a hub that did not know changes either."""

from dataclasses import replace

from lapel.privacy.redaction import BLANK, Redactor
from lapel.reasoning.local.terms import terms
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.lookups import replaced_by
from lapel.store.refinement import MergedPair, add_merge, drop_merge, is_withdrawn, merges_with
from lapel.store.review import is_suggestion
from lapel.types.duplicates import as_twin, is_twin
from lapel.types.kinds import Verdict
from lapel.types.records import Author, Operation, Record, Role, Source
from lapel.write.managers.citations import note_citations
from lapel.write.review import apply_verdict

_HEARD_TOO = Cause(Operation.NOOP, "another hub heard it too")
_SET_ASIDE = Cause(Operation.DELETE, "merged with the same from another hub")
_RESTORED = Cause(Operation.UPDATE, "the record that it was merged with no longer stands for it")


def merge(store: Store, survivor: Record, twin: Record) -> Record:
    """Returns the survivor, which keeps its words and gains the twin's sources."""
    survivor = _cite(store, survivor, twin)
    store.put(as_twin(twin), _SET_ASIDE)
    for retired in replaced_by(store, [twin.id]):  # it holds again if the survivor is forgotten
        store.put(replace(retired, replaced_by=survivor.id))
    stating = survivor.sources[0].id
    turn = store.get(stating)
    stated_in = (survivor.id, stating, turn.redactions if turn else 0)
    roles = " ".join(source.role for source in twin.sources)
    add_merge(store, MergedPair(twin.id, roles, *stated_in))
    return survivor


def review(store: Store, ids: list[str]) -> None:
    """Look again at each merge in which one of these records has a part."""
    for pair in merges_with(store, ids):
        _review(store, pair)


def _review(store: Store, merged: MergedPair) -> None:
    twin, survivor = store.get(merged.twin), store.get(merged.survivor)
    roles = [Role(role) for role in merged.roles.split()]
    if twin is None or twin.is_dismissed or not is_twin(twin) or len(roles) != len(twin.sources):
        drop_merge(store, merged.twin)  # its hub's own change has brought it back
        if twin and survivor and _corrects(store, twin, survivor):
            merge(store, twin, survivor)
        elif twin and survivor and twin.is_dismissed and is_suggestion(store, survivor.id):
            apply_verdict(store, survivor, Verdict.DISMISSED)
        return
    sources = tuple(replace(s, role=role) for s, role in zip(twin.sources, roles, strict=True))
    original = replace(twin, sources=sources, valid_until=None)
    if survivor and not _uncited(survivor, original):
        return
    if survivor and survivor.author is Author.USER:
        _cite(store, survivor, original)  # the user's edit stands for both
    elif survivor is None and _was_taken_back(store, merged):
        Redactor(store).erase(twin.id)
    else:
        drop_merge(store, merged.twin)
        store.put(original, _RESTORED)  # which puts it in the log, to be compared afresh


def _corrects(store: Store, twin: Record, survivor: Record) -> bool:
    """Whether an edit of the twin stands for both. Not if the survivor says more than it did."""
    if twin.author is not Author.USER or survivor.author is Author.USER:
        return False
    merged_as = [step.text for step in store.history.of(twin) if step.reason == _SET_ASIDE.reason]
    current = not (twin.outdated or survivor.outdated)
    return current and any(terms(survivor.text) <= terms(text) for text in merged_as)


def _was_taken_back(store: Store, merged: MergedPair) -> bool:
    """Whether the survivor itself was forgotten or made private, not just one of its turns."""
    turn = store.get(merged.turn)
    forgotten = turn and turn.redactions > merged.redactions and BLANK in turn.text
    return bool(forgotten) or is_withdrawn(store, merged.survivor)


def _cite(store: Store, survivor: Record, twin: Record) -> Record:
    added = _uncited(survivor, twin)
    if not added:
        return survivor
    first = min(each.valid_from or each.at for each in (survivor, twin))
    since = first if first < survivor.at else None
    note_citations(store, survivor.id, added)
    cited = replace(survivor, sources=(*survivor.sources, *added), valid_from=since)
    return store.put(cited, replace(_HEARD_TOO, source=added[0].id))


def _uncited(survivor: Record, twin: Record) -> list[Source]:
    cited = [source for source in survivor.sources if source.role is not Role.EXPLAINS]
    return [
        replace(told, role=Role.REPEATS)
        for told in twin.sources
        if told.role is not Role.EXPLAINS
        and not any(s.id == told.id and s.start <= told.start and told.end <= s.end for s in cited)
    ]

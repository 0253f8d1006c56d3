"""Making one record of two, and keeping that true when a hub that did not know changes either."""

from dataclasses import dataclass, replace

from lapel.privacy.redaction import BLANK, Redactor
from lapel.reasoning.local.terms import terms
from lapel.store import Store
from lapel.store.history import Cause
from lapel.types.duplicates import as_twin, is_twin
from lapel.types.records import Author, Operation, Record, Role, Source
from lapel.write.managers.citations import note_citations

_COLUMNS = "twin, roles, survivor, turn, redactions"
_HEARD_TOO = Cause(Operation.NOOP, "another hub heard it too")
_SET_ASIDE = Cause(Operation.DELETE, "merged with the same from another hub")
_RESTORED = Cause(Operation.UPDATE, "the record that it was merged with no longer stands for it")


@dataclass(frozen=True, slots=True)
class _Merge:
    twin: str
    roles: str
    survivor: str
    turn: str
    redactions: int


def merge(store: Store, survivor: Record, twin: Record) -> Record:
    """Returns the survivor, which keeps its words and gains the twin's tellings."""
    survivor = _cite(store, survivor, twin)
    store.put(as_twin(twin), _SET_ASIDE)
    stating = survivor.sources[0].id
    turn = store.get(stating)
    ground = (survivor.id, stating, turn.redactions if turn else 0)
    roles = " ".join(source.role for source in twin.sources)
    run = store.database.run
    run("DELETE FROM merges WHERE twin = ?", twin.id)
    run(f"INSERT INTO merges ({_COLUMNS}) VALUES (?, ?, ?, ?, ?)", twin.id, roles, *ground)
    moved = "UPDATE merges SET survivor = ?, turn = ?, redactions = ? WHERE survivor = ?"
    run(moved, *ground, twin.id)
    run("UPDATE records SET replaced_by = ? WHERE replaced_by = ?", survivor.id, twin.id)
    return survivor


def review(store: Store, ids: list[str]) -> None:
    """Look again at each merge in which one of these records has a part."""
    slots = ", ".join("?" * len(ids))
    sql = f"SELECT {_COLUMNS} FROM merges WHERE survivor IN ({slots}) OR twin IN ({slots})"
    for row in store.database.rows(sql, *ids, *ids):
        _review(store, _Merge(*row))


def is_withdrawn(store: Store, id: str) -> bool:
    return bool(store.database.value("SELECT 1 FROM withdrawals WHERE id = ?", id))


def _review(store: Store, merged: _Merge) -> None:
    twin, survivor = store.get(merged.twin), store.get(merged.survivor)
    roles = [Role(role) for role in merged.roles.split()]
    if twin is None or not is_twin(twin) or len(roles) != len(twin.sources):
        _drop(store, merged)  # its hub's own change has brought it back
        if twin and survivor and _corrects(store, twin, survivor):
            merge(store, twin, survivor)
        return
    sources = tuple(replace(s, role=role) for s, role in zip(twin.sources, roles, strict=True))
    original = replace(twin, sources=sources, valid_until=None)
    if survivor and not _uncited(survivor, original):
        return
    if survivor and survivor.author is Author.USER:
        _cite(store, survivor, original)  # the edit is of the one record, whoever else heard it
    elif survivor is None and _was_taken_back(store, merged):
        Redactor(store).erase(twin.id)
    else:
        _drop(store, merged)
        store.put(original, _RESTORED)  # which puts it in the log, to be compared afresh


def _corrects(store: Store, twin: Record, survivor: Record) -> bool:
    """An edit of the twin is of the one record, unless the survivor says more than the twin did."""
    if twin.author is not Author.USER or survivor.author is Author.USER:
        return False
    merged_as = [step.text for step in store.history.of(twin) if step.reason == _SET_ASIDE.reason]
    current = not (twin.outdated or survivor.outdated)
    return current and any(terms(survivor.text) <= terms(text) for text in merged_as)


def _was_taken_back(store: Store, merged: _Merge) -> bool:
    """Whether the survivor itself was forgotten or made private, rather than one telling of it."""
    turn = store.get(merged.turn)
    forgotten = turn and turn.redactions > merged.redactions and BLANK in turn.text
    return bool(forgotten) or is_withdrawn(store, merged.survivor)


def _drop(store: Store, merged: _Merge) -> None:
    store.database.run("DELETE FROM merges WHERE twin = ?", merged.twin)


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

"""The gate's second look at stored records, when it has learned more or they changed elsewhere."""

import re
from dataclasses import replace

from lapel.drafts import Draft, Drafter
from lapel.gate.gate import Gate
from lapel.gate.names import NAME_MASK, name_pattern, wearer_names
from lapel.inputs import Origin
from lapel.records import Author, Operation, Record
from lapel.redaction import Redactor
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.jobs import Stage

_NAMES_SEEN = "names_seen"
_BATCH = 100
_DISCLOSES = Cause(Operation.UPDATE, "a second look showed it to be private")


def review_waiting(store: Store, gate: Gate, drafter: Drafter) -> None:
    names = wearer_names(store)
    pattern = name_pattern(names)
    digest = drafter.digest(repr(sorted(names)))
    if pattern and store.meta(_NAMES_SEEN) != digest:
        with store.transaction():  # a name that has just been learned may have been said before
            named = [record.id for record in store.containing(pattern) if not record.private]
            store.jobs.add(named, Stage.GATE)
            store.set_meta(_NAMES_SEEN, digest)
    while waiting := store.numbered(store.jobs.due(Stage.GATE, store.clock(), _BATCH)):
        # Turns first: what derives from them follows.
        for listed in sorted(waiting.values(), key=lambda record: bool(record.sources)):
            if record := store.get(listed.id):
                _review(store, gate, record, pattern)


def _review(store: Store, gate: Gate, record: Record, names: re.Pattern[str] | None) -> None:
    (screened,) = gate.screen([Draft(record, Origin.TYPED)])
    own_words = record.author is Author.USER and not record.private
    private = own_words and gate.judge_edited(screened.record).private
    with store.transaction():
        current = store.get(record.id)
        if current is None or current.version != record.version:
            return
        store.jobs.finish([record.id], Stage.GATE)
        redactor = Redactor(store)
        if private:
            redactor.withdraw(record.id, _DISCLOSES)
        gate.mask_stored(replace(screened, record=record))
        gate.keep_secrets([screened])
        if names and record.may_sync and not private:
            holding = store.containing(names, record.id)
            Redactor(store, spare_private=True).mask(holding, names, NAME_MASK)

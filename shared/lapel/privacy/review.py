"""The gate's second look at stored records, when it has learned more or they changed elsewhere."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from lapel.privacy.chosen_names import discloses, holds_a_secret
from lapel.privacy.drafts import Draft, Drafter
from lapel.privacy.gate import Gate
from lapel.privacy.names import NAME_MASK, name_pattern, wearer_names
from lapel.privacy.redaction import Redactor
from lapel.privacy.screener import Spared
from lapel.privacy.secrets import Finding, canonical
from lapel.privacy.vault import Vault
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.text.spans import PLACEHOLDER, edits_between
from lapel.types.inputs import Origin
from lapel.types.records import Author, Operation, Record

_NAMES_SEEN = "names_seen"
_CHOICES_SEEN = "choices_seen"
_BATCH = 100
_DISCLOSES = Cause(Operation.UPDATE, "a second look showed it to be private")


def review_waiting(store: Store, gate: Gate, vault: Vault, drafter: Drafter) -> None:
    names = wearer_names(store)
    pattern = name_pattern(names)
    digest, seen = drafter.digest(repr(sorted(names))), store.meta(_NAMES_SEEN)
    if (pattern or seen) and seen != digest:
        with store.transaction():  # a name that has just been learned may have been said before
            named = store.containing(pattern) if pattern else []
            store.jobs.add([record.id for record in named if not record.private], Stage.GATE)
            if pattern:
                store.person_choices.mask(pattern, NAME_MASK)
            _drop_forgotten_names(store, vault, pattern)
            store.set_meta(_NAMES_SEEN, digest)
    _review_chosen_names(store, gate, vault)
    while waiting := store.numbered(store.jobs.due(Stage.GATE, store.clock(), _BATCH)):
        # Turns first, since masking or withdrawing one does the same to what derives from it.
        for listed in sorted(waiting.values(), key=lambda record: bool(record.sources)):
            if record := store.get(listed.id):
                _review(store, gate, vault, record, pattern)


def _review_chosen_names(store: Store, gate: Gate, vault: Vault) -> None:
    """A name that was chosen elsewhere has not met this hub's vault and private words."""
    choices = store.person_choices
    foreign = {each.id: each.name for each in choices.all() if each.named_elsewhere and each.name}
    if not (new := foreign.keys() - (store.meta(_CHOICES_SEEN) or "").split()):
        return
    kept = {
        id
        for id in new
        if holds_a_secret(vault, foreign[id]) or discloses(store, gate, foreign[id])
    }
    with store.transaction():
        choices.withhold_names(kept)
        store.set_meta(_CHOICES_SEEN, " ".join(foreign))


def _drop_forgotten_names(store: Store, vault: Vault, names: re.Pattern[str] | None) -> None:
    masks = store.masks.of_entry(None)
    forgotten = [m for m in masks if not (names and names.search(vault.words_under(m) or ""))]
    store.masks.remove(forgotten)
    store.erase_audio(mask.id for mask in forgotten)


def _review(
    store: Store, gate: Gate, vault: Vault, record: Record, names: re.Pattern[str] | None
) -> None:
    (screened,) = gate.screen([Draft(record, Origin.TYPED)], 0, _was_unmasked(store, vault, record))
    how = store.circumstances.of([record.id])[record.id]
    # Another hub's verdict stands, unless the text was reworded or has the wearer's name unmasked,
    # which shows that that hub did not know the name.
    names_wearer = bool(names and names.search(f"{record.speaker}\n{record.text}"))
    is_judged = how.from_another_hub and not (names_wearer or _was_reworded(store, record))
    is_settled = how.not_private or is_judged
    own_words = record.author is Author.USER and not (record.private or is_settled)
    private = bool(screened.failure) or (own_words and gate.judge_edited(screened.record).private)
    with store.transaction():
        current = store.get(record.id)
        if current is None or current.version != record.version:
            return
        if screened.failure:
            gate.postpone(record.id, screened.failure)
        else:
            store.jobs.finish([record.id], Stage.GATE)
        if private:
            Redactor(store).withdraw(record.id, _DISCLOSES)
        gate.mask_stored(replace(screened, record=record))
        gate.keep_secrets([screened])
        if names and record.may_sync and not private:
            gate.mask_names(store.containing(names, record.id), names)


def _was_reworded(store: Store, record: Record) -> bool:
    """Whether an edit changed more than its masks."""
    return any(not PLACEHOLDER.search(old + new) for old, new in _changes(store, record))


def _changes(store: Store, record: Record) -> Iterator[tuple[str, str]]:
    """The words that each of its edits took out, and those that it put in."""
    for old, new in pairwise(revision.text for revision in store.history.of(record)):
        yield from ((old[e.start : e.end], e.replacement) for e in edits_between(old, new))


def _was_unmasked(store: Store, vault: Vault, record: Record) -> Spared:
    """Words that took a placeholder's place were unmasked, perhaps on another hub, and stay.

    A value that is in this hub's vault is masked all the same.
    """

    def is_spared(found: Finding) -> bool:
        form, known = canonical(found.value), vault.known()
        return not (known and known(form)) and any(
            "[vault: " in old and form in canonical(new) for old, new in _changes(store, record)
        )

    return is_spared

"""Doing again, to a restored store, what its ledger says was done after the backup."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from lapel.memory.ledger.contents import (
    UNAPPLIED,
    DeletedPrints,
    Ledger,
    LiveFact,
    Redaction,
    fact_hash,
    logins_in,
    metadata_hash,
    unapplied,
)
from lapel.memory.ledger.outline import TEXT, edits_towards, length_of, parts_of, with_parts
from lapel.memory.ledger.verdicts import add_dismissed_names, replay_verdicts
from lapel.privacy.names import name_facts
from lapel.privacy.private_phrases import PHRASES
from lapel.privacy.redaction import Redactor
from lapel.privacy.secrets import Finding, Label, canonical
from lapel.privacy.vault import Vault
from lapel.store import Store
from lapel.store.calendar import SUBSCRIPTIONS
from lapel.store.history import Cause
from lapel.store.intervals import Interval, IntervalKind
from lapel.store.keys import Keys
from lapel.store.ledger_queries import LedgerQueries
from lapel.store.namings import forget_speakers
from lapel.store.outbox import WORDS_OF
from lapel.store.packs import PackTables
from lapel.store.redaction_ids import RedactionIds
from lapel.store.turns import has_spoken
from lapel.store.voice_prints import delete_turn_prints, delete_wearer_prints
from lapel.sync import forget_holds, forget_requests
from lapel.sync.hub import end_ids
from lapel.sync.mutes import merge_mutes
from lapel.text.spans import Edit, apply_edits, shifted
from lapel.types.inputs import Origin
from lapel.types.kinds import Kind
from lapel.types.records import Operation, Record
from lapel.types.references import is_label

_MADE_PRIVATE = Cause(Operation.UPDATE, "it was made private before a restore")
_LOST_WORDS = Cause(Operation.UPDATE, "it had lost words before a restore")
_LABELS = {label.placeholder: label for label in Label}


@dataclass(frozen=True, slots=True)
class Replayed:
    """How many of the backup's records and logins the replay changed, by what it did to them."""

    erased: int = 0
    private: int = 0
    redacted: int = 0
    revoked: int = 0


def replay_on_hub(store: Store, keys: Keys, ledger: Ledger) -> Replayed:
    with store.transaction():
        ledger = unapplied(store).followed_by(ledger)
        with store.unhidden():
            masked = _mask_metadata(store, keys.fingerprint, ledger)
            _follow_releases(store, ledger)
            masked += _mask_metadata(store, keys.fingerprint, ledger)  # of those with a new id
            _keep_repeated_facts(store, keys.fingerprint, ledger)
            private = _make_private(store, ledger.private)
            erased = _erase(store, ledger.erased - _unmasked(store, keys, ledger.dismissed))
            redacted = masked + _redact_on_hub(store, keys, ledger)
            replay_verdicts(store, ledger.verdicts)
        add_dismissed_names(store, ledger.dismissed_names)
        forget_holds.restore(store, ledger.forget_requests)
        _keep_capture_rules(store, ledger)
        _keep_mutes_and_names(store, ledger)
        _delete_prints(store, ledger.prints)
        PackTables(store).drop_erased()
        end_ids(store, ledger.pairings.ended)
        if ledger.notified:
            ledger.notified.apply_to(store)
        _drop_subscriptions(store, ledger.erased)
        store.set_meta(UNAPPLIED, ledger.beyond(store).model_dump_json(exclude_defaults=True))
        return Replayed(erased, private, redacted, _revoke(store, ledger.logins))


def replay_on_arrivals(store: Store, keys: Keys) -> None:
    """Replay the rest of the ledger on records that sync has brought since the restore.

    The cloud may have a record that the backup lacks, as it was before it was made private or lost
    words.
    """
    waiting = unapplied(store)
    if store.get_all({*waiting.private, *waiting.redacted, *waiting.verdicts}):
        replay_on_hub(store, keys, Ledger())


def replay_on_replica(store: Store, key: bytes, ledger: Ledger) -> None:
    """Replay a ledger in the cloud. It erases the listed ids alone, without their dependents.

    Whatever else it erased would sync, and the hubs would erase it too.
    """
    with store.transaction():
        _keep_mutes_and_names(store, ledger)
        forget_requests.restore(store, ledger.forget_requests)
        for id in ledger.erased - LedgerQueries(store.database).tombstones():
            store.remove(id)
            if hub := ledger.withdrawn.get(id):
                store.replica.note_withdrawal(id, hub)
        _mask_metadata(store, key, ledger)
        for record, redaction in _missed_redactions(store, ledger):
            edits = edits_towards(record.text, redaction.parts.get(TEXT, []), key)
            for dependent in store.dependents(record.id):
                store.put(_with_spans_moved(dependent, record.id, edits))
            _redact(store, key, record, redaction, edits)


def maskable(store: Store, keys: Keys) -> Iterator[tuple[str, str]]:
    """The id of each vault entry and name, with the fingerprint under which it is dismissed."""
    yield from LedgerQueries(store.database).fingerprints()
    vault = Vault(store, keys)
    for fact in name_facts(store):
        yield fact.id, vault.fingerprint(canonical(fact.object.casefold())).hex()


def _follow_releases(store: Store, ledger: Ledger) -> None:
    """Rename each record that was released under a new id, or it would be erased with the old."""
    for new, (n, at) in ledger.released.items():
        old = LedgerQueries(store.database).id_at(n, at)
        if old and old in ledger.erased and new not in ledger.erased and not store.has_known(new):
            store.rename(old, new)
            store.note_change(old)
            if store.get_all([new])[0].may_sync:
                store.note_change(new)


def _mask_metadata(store: Store, key: bytes, ledger: Ledger) -> int:
    """Mask again the metadata that was masked after the backup. Returns for how many records.

    Metadata that was also replaced since is emptied, because the masked name may be in it.
    """
    annotations, own = store.metadata, store.metadata.maskings()
    missed = {id: each for id, each in ledger.metadata.items() if each.count > own.get(id, 0)}
    held = annotations.of(missed)
    for id, metadata in held.items():
        old = json.dumps(metadata)
        with suppress(json.JSONDecodeError):
            masked = apply_edits(old, edits_towards(old, missed[id].outline, key))
            annotations.keep(id, "", json.loads(masked))
        if metadata_hash(store, id, key) != missed[id].hash:
            annotations.keep(id, "", {})
        store.note_erased_words()
    annotations.note_maskings({id: missed[id].count for id in held})
    return len(held)


def _keep_repeated_facts(store: Store, key: bytes, ledger: Ledger) -> None:
    """A fact whose turn was erased stays if it was said again, even after the backup.

    An edited fact kept its id then. Any other was erased, and made anew under another id.
    """
    # The ledger's spans do not fit a turn that has yet to lose its words.
    changed = ledger.erased | {record.id for record, _ in _missed_redactions(store, ledger)}
    live = {
        id: fact
        for id, fact in ledger.facts.items()
        if id not in ledger.erased and changed.isdisjoint(source.id for source in fact.sources)
    }
    remade = {fact.hash: id for id, fact in live.items() if not store.has_known(id)}
    for listed in store.dependents(*ledger.erased) if live else ():
        (fact,) = store.get_all([listed.id])
        if fact.id in live:
            _set_sources(store, fact, live[fact.id])
        elif fact.id in ledger.erased and (new := remade.pop(fact_hash(fact, key), None)):
            _remake(store, fact, new, live[new])


def _set_sources(store: Store, fact: Record, live: LiveFact) -> None:
    """Change a fact's sources without queueing it: the cloud's copy may have a later edit."""
    was_unsent = LedgerQueries(store.database).is_unsent(fact.id)
    store.put(replace(fact, sources=tuple(live.sources)))
    if not was_unsent:
        LedgerQueries(store.database).drop_change(fact.id)


def _remake(store: Store, old: Record, id: str, live: LiveFact) -> None:
    store.rename(old.id, id)
    if old.may_sync:
        store.note_change(old.id)
    store.history.drop_texts(store.derivations.number(id))
    store.note_erased_words()
    store.put(
        replace(
            old,
            id=id,
            sources=tuple(live.sources),
            at=live.at,
            valid_from=old.valid_from and live.at,
        )
    )


def _make_private(store: Store, ids: Collection[str]) -> int:
    redactor = Redactor(store)
    for record in sorted(store.get_all(ids), key=lambda each: bool(each.sources)):
        redactor.withdraw(record.id, _MADE_PRIVATE)
    return len(redactor.rewritten)


def _unmasked(store: Store, keys: Keys, dismissed: Collection[str]) -> set[str]:
    """The vault entries and names that were unmasked after the backup, and must not be erased.

    The backup's texts still have their placeholders, so these entries hold the only copy.
    """
    return {id for id, fingerprint in maskable(store, keys) if fingerprint in dismissed}


def _erase(store: Store, ids: set[str]) -> int:
    redactor = Redactor(store)
    # A secret may have been said again after the backup, and so outlive its turn. One that was
    # erased is in `ids` itself.
    redactor.spare_secrets(ids)
    for listed in store.get_all(ids):
        if record := store.get(listed.id):
            redactor.erase(record.id)
            # A reasoner may have erased it to make it anew, and the new one is not in the backup.
            sources = store.get_all(source.id for source in record.sources)
            store.jobs.add(s.id for s in sources if not s.sources and record.kind is not Kind.VAULT)
    for request in (id for id in ids if id.startswith(WORDS_OF) and not store.is_erased(id)):
        store.remove(request)
    store.add_tombstones(ids)
    return len(redactor.erased)


def _missed_redactions(store: Store, ledger: Ledger) -> Iterator[tuple[Record, Redaction]]:
    """The records that have missed an erasure of words. Turns first, which may change the rest."""
    for listed in sorted(store.get_all(ledger.redacted), key=lambda each: bool(each.sources)):
        record, redaction = store.get(listed.id), ledger.redacted[listed.id]
        if record and {*redaction.marks} - {*RedactionIds(store.database).of(record)}:
            yield record, redaction


def _redact_on_hub(store: Store, keys: Keys, ledger: Ledger) -> int:
    count = 0
    for record, redaction in _missed_redactions(store, ledger):
        edits = edits_towards(record.text, redaction.parts.get(TEXT, []), keys.fingerprint)
        Redactor(store).follow_edits(record.id, edits, keep_edited=True)
        redacted = _redact(store, keys.fingerprint, record, redaction, edits)
        if len(redacted.text) == length_of(redaction.parts.get(TEXT, [])):
            _vault_again(Vault(store, keys), record, edits, redaction.vaulted)
        count += 1
    return count


def _redact(
    store: Store, key: bytes, record: Record, redaction: Redaction, edits: Sequence[Edit]
) -> Record:
    parts = {
        name: apply_edits(words, edits_towards(words, redaction.parts.get(name, []), key))
        for name, words in parts_of(record).items()
        if name != TEXT
    }
    new = with_parts(record, {**parts, TEXT: apply_edits(record.text, edits)})
    marks, count = RedactionIds(store.database), max(record.redactions + 1, redaction.count)
    own = marks.of(record)
    new = store.put(replace(new, redactions=count), _LOST_WORDS)
    # The same marks, or other replicas would take this for another erasure than theirs.
    marks.set(record.id, dict.fromkeys([*own, *redaction.marks]))
    if metadata_hash(store, record.id, key) != redaction.metadata:
        store.metadata.drop(record.id)
    return new


def _vault_again(vault: Vault, old: Record, edits: Sequence[Edit], starts: list[int]) -> None:
    """Add the vault entries for secrets that were moved to the vault after the backup."""
    growth = 0
    for edit in edits:
        start, words = edit.start + growth, old.text[edit.start : edit.end]
        growth += len(edit.replacement) - len(words)
        if start in starts and (label := _LABELS.get(edit.replacement)):
            entry = vault.keep(Finding(0, 0, len(words), label, words), Origin.TYPED, old, None)
            vault.note_masks(old.id, [(start, entry.id, words)])


def _with_spans_moved(dependent: Record, id: str, edits: Sequence[Edit]) -> Record:
    spans = {s: shifted((s.start, s.end), edits) for s in dependent.sources if s.id == id}
    sources = tuple(
        replace(s, start=spans[s][0], end=spans[s][1]) if s in spans else s
        for s in dependent.sources
    )
    return replace(dependent, sources=sources)


def _keep_capture_rules(store: Store, ledger: Ledger) -> None:
    """Restore forgotten and muted times and private phrases.

    They apply to what is yet to be captured, or still lies on a device.
    """
    for kind, times in (
        (IntervalKind.FORGOTTEN, ledger.forgotten_times),
        (IntervalKind.MUTED, ledger.muted_times),
    ):
        for since, until in times:
            store.intervals.add(kind, Interval(since, until))
    if ledger.phrases:
        phrases = json.loads(store.meta(PHRASES) or "{}") | ledger.phrases
        store.set_meta(PHRASES, json.dumps(phrases))


def _keep_mutes_and_names(store: Store, ledger: Ledger) -> None:
    merge_mutes(store, ledger.muted_ranges)
    if ledger.unnamed_people:
        store.person_choices.withhold_names(ledger.unnamed_people)
        store.note_erased_words()


def _drop_subscriptions(store: Store, removed: set[str]) -> None:
    followed = json.loads(store.meta(SUBSCRIPTIONS) or "[]")
    if (kept := [each for each in followed if each["id"] not in removed]) != followed:
        store.set_meta(SUBSCRIPTIONS, json.dumps(kept))
        store.note_erased_words()


def _delete_prints(store: Store, deleted: DeletedPrints) -> None:
    if deleted.wearer > DeletedPrints.load(store).wearer:
        delete_wearer_prints(store.database)
    delete_turn_prints(store.database, deleted.turns)
    deleted.add_to(store)
    # The ledger has no names, so one that only the log of namings still has may be a forgotten one.
    if forget_speakers(
        store.database, lambda name: not (is_label(name) or has_spoken(store, name))
    ):
        store.note_erased_words()


def _revoke(store: Store, valid: set[str] | None) -> int:
    if valid is None:
        return 0
    revoked = [login for name, login in logins_in(store.database).items() if name not in valid]
    for table, hash in revoked:
        LedgerQueries(store.database).drop_login(table, hash)
    return len(revoked)

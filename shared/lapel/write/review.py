"""Keeping or dismissing a suggestion. Neither touches the turns that it came from."""

from dataclasses import replace

from lapel.errors import InputError
from lapel.privacy.redaction import Redactor
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.review import is_suggestion
from lapel.store.talk import summary_of
from lapel.types.kinds import Episode, Fact, Verdict
from lapel.types.records import Author, Operation, Record, new_id
from lapel.write.edit import existing
from lapel.write.managers.summaries import less_dismissed

LAST_VERDICT = "last_verdict"
"""In `meta`: a value that changes with each verdict, so that the ledger is written again."""

_CAUSES = {
    Verdict.KEPT: Cause(Operation.NOOP, "kept in the review", Author.USER),
    Verdict.DISMISSED: Cause(Operation.DELETE, "dismissed in the review", Author.USER),
}


def judge(store: Store, id: str, verdict: Verdict) -> Record:
    """The other verdict may follow. The same one again changes nothing."""
    with store.transaction():
        record = existing(store, id)
        if not (record.verdict or is_suggestion(store, id)):
            raise InputError("That is not waiting for a review, or has changed meanwhile")
        return record if record.verdict == verdict else apply_verdict(store, record, verdict)


def apply_verdict(store: Store, record: Record, verdict: Verdict) -> Record:
    """The facts that a dismissed one had retired hold again. Runs in a transaction."""
    assert isinstance(record.fields, Episode | Fact)
    judged = replace(record, fields=replace(record.fields, verdict=verdict), author=Author.USER)
    if judged.is_dismissed:
        Redactor(store).reinstate_predecessors(record)
        judged = replace(judged, valid_until=record.at, replaced_by=None)
    elif record.is_dismissed:
        judged = replace(judged, valid_until=None)
    store.set_meta(LAST_VERDICT, new_id())
    judged = store.put(judged, _CAUSES[verdict])
    summary = summary_of(store, record.conversation) if record.conversation else None
    if summary and (shorter := less_dismissed(store, summary)) != summary:
        store.put(shorter)
    return judged

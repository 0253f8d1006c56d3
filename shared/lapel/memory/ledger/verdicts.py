"""The ledger's part for the review: a restore brings back nothing that was dismissed."""

from collections.abc import Iterable, Mapping

from pydantic import BaseModel

from lapel.privacy.redaction import BLANK
from lapel.store import Store
from lapel.store.ledger_queries import LedgerQueries
from lapel.store.review import is_suggestion, with_verdicts
from lapel.types.kinds import OVERHEARD, Episode, EventType, Kind, Verdict
from lapel.types.records import Record, Source
from lapel.write.review import apply_verdict

DISMISSED_NAMES = "dismissed_names"
"""In `meta`: fingerprints, each of a voice with a name that it does not have."""


class Judged(BaseModel):
    verdict: Verdict
    kind: Kind
    sources: list[Source]


def verdicts_in(store: Store) -> dict[str, Judged]:
    return {
        each.id: Judged(verdict=each.verdict, kind=each.kind, sources=list(each.sources))
        for each in with_verdicts(store.with_hidden)
        if each.verdict and each.sources
    }


def replay_verdicts(store: Store, verdicts: Mapping[str, Judged]) -> None:
    for id, judged in verdicts.items():
        if record := store.get(id):
            if record.verdict != judged.verdict and (record.verdict or is_suggestion(store, id)):
                apply_verdict(store, record, judged.verdict)
        elif judged.verdict is Verdict.DISMISSED and not store.has_known(id):
            _dismiss_unread(store, id, judged)


def _dismiss_unread(store: Store, id: str, judged: Judged) -> None:
    """The backup has the talk but not yet its reading, so a quotation stands for the suggestion."""
    turns = {turn.id: turn for turn in store.get_all(each.id for each in judged.sources)}
    stated = judged.sources[0]
    if (turn := turns.get(stated.id)) is None:
        return
    quotation = Record(
        id=id,
        kind=judged.kind,
        text=turn.text[stated.start : stated.end] or BLANK,
        fields=OVERHEARD if judged.kind is Kind.SEMANTIC else Episode(EventType.COMMITMENT),
        at=turn.at,
        speaker=turn.speaker,
        private=any(each.private for each in turns.values()),
        conversation=turn.conversation,
        sources=tuple(each for each in judged.sources if each.id in turns),
    )
    apply_verdict(store, quotation, Verdict.DISMISSED)
    LedgerQueries(store.database).drop_change(id)  # the cloud may have it in its own words


def dismissed_names(store: Store) -> set[str]:
    return set((store.meta(DISMISSED_NAMES) or "").split())


def add_dismissed_names(store: Store, fingerprints: Iterable[str]) -> None:
    with store.transaction():
        if every := dismissed_names(store).union(fingerprints):
            store.set_meta(DISMISSED_NAMES, " ".join(sorted(every)))

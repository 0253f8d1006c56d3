"""The episodic manager: conversations and commitments. The gate has stored the turns."""

from dataclasses import replace

from lapel.reasoning.interface import Commitment
from lapel.store import Selection, Store
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import WEARER_SCOPE, Operation, Record
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.summaries import Summariser, SummarySubject


def file_commitment(builder: RecordBuilder, commitment: Commitment) -> None:
    stated = commitment.sources[0]
    if any(r.event_type is EventType.COMMITMENT for r in builder.resting_on(stated, Episode)):
        return
    fields = Episode(EventType.COMMITMENT, due=commitment.due)
    new = builder.draft(Kind.EPISODIC, commitment.text, fields, commitment.sources)
    new = replace(new, speaker=commitment.owner)
    if same := _promised_before(builder.store, new):
        builder.repeat(same[0], new)
    else:
        builder.put(new, Operation.ADD, "a commitment", stated)


def _promised_before(store: Store, new: Record) -> list[Record]:
    """Only for an agent, which resends its messages. The wearer's same words are a new promise."""
    if new.scope == WEARER_SCOPE:
        return []
    still_open = store.select(Selection(done=False, speaker=new.speaker, scope=new.scope))
    return [each for each in still_open if (each.text, each.due) == (new.text, new.due)]


def summarise_conversation(store: Store, summariser: Summariser, turn: Record) -> None:
    assert turn.conversation
    subject = SummarySubject.load(store, turn.conversation, turn.scope)
    summary = subject.summarised(store, summariser)
    fields = Episode(
        EventType.CONVERSATION,
        title=summary.title,
        participants=tuple(dict.fromkeys(part.speaker for part in subject.parts)),
        ended=subject.parts[-1].at,
    )
    subject.keep(store, Kind.EPISODIC, summary, fields)

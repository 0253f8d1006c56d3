"""The episodic manager: conversations and commitments. The gate has stored the turns."""

from dataclasses import replace

from lapel.reasoning.interface import Commitment
from lapel.store import Selection, Store
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import WEARER_SCOPE, Operation, Record
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.summaries import Quote, SummarySubject, title


def file_commitment(desk: RecordBuilder, commitment: Commitment) -> None:
    stated = commitment.sources[0]
    if any(r.event_type is EventType.COMMITMENT for r in desk.resting_on(stated, Episode)):
        return
    fields = Episode(EventType.COMMITMENT, due=commitment.due)
    new = desk.draft(Kind.EPISODIC, commitment.text, fields, commitment.sources)
    new = replace(new, speaker=commitment.owner)
    if same := _promised_before(desk.store, new):
        desk.repeat(same[0], new)
    else:
        desk.put(new, Operation.ADD, "a commitment", stated)


def _promised_before(store: Store, new: Record) -> list[Record]:
    """An agent sends its messages again and again. The wearer may mean a promise anew."""
    if new.scope == WEARER_SCOPE:
        return []
    still_open = store.select(Selection(done=False, speaker=new.speaker, scope=new.scope))
    return [each for each in still_open if (each.text, each.due) == (new.text, new.due)]


def summarise_conversation(store: Store, turn: Record) -> None:
    assert turn.conversation
    group = SummarySubject.load(store, turn.conversation, turn.scope)
    quotes = group.quotes(store)
    fields = Episode(
        EventType.CONVERSATION,
        title=title(quotes),
        participants=tuple(dict.fromkeys(part.speaker for part in group.parts)),
        ended=group.parts[-1].at,
    )
    alone = len(fields.participants) == 1
    text = " ".join(quote.text if alone else _attributed(quote) for quote in quotes)
    group.keep(store, Kind.EPISODIC, text, fields, quotes)


def _attributed(quote: Quote) -> str:
    who = {ME: "Me", UNKNOWN: "Someone"}.get(quote.part.speaker, quote.part.speaker)
    return f"{who}: {quote.text}"

"""Which records an agent's client counts as memories, and how it stores one word for word."""

from lapel.reasoning.interface import Claim
from lapel.store import Store
from lapel.store.jobs import Stage
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Author, Record, Role, Source
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.verbatim import ASIDE, NOTE, file_remark


def is_listed(record: Record) -> bool:
    stated = record.kind in (Kind.CORE, Kind.SEMANTIC, Kind.PROCEDURAL)
    return (stated and record.fields != ASIDE) or record.event_type is EventType.COMMITMENT


def told_in(record: Record) -> list[str]:
    """The ids of the turns that say it, or its own if it is one."""
    return [s.id for s in record.sources if s.role is not Role.EXPLAINS] or [record.id]


def keep_verbatim(store: Store, ids: list[str]) -> None:
    """Make each of these new turns a memory as it stands, rather than read it for facts."""
    store.jobs.finish(ids, Stage.LOCAL)
    builder = RecordBuilder(store, store.get_all(ids), {}, Author.USER)
    for turn in builder.turns.values():
        file_remark(builder, Claim(turn.text, NOTE, (Source(turn.id, 0, len(turn.text)),)))

"""Having an LLM read the synced turns, with the hub's own readers, managers and guards."""

from collections.abc import Sequence

from lapel.maintenance.refinement.tasks import Task
from lapel.models.embedder import load_embedder
from lapel.reasoning.llm.client import Llm
from lapel.reasoning.llm.reasoner import LlmReasoner
from lapel.store import Store
from lapel.store.jobs import Stage
from lapel.store.refinement import LoggedChange
from lapel.store.talk import synced_talk_ids
from lapel.types.kinds import EventType
from lapel.types.records import Author
from lapel.write.llm_consolidation import LlmConsolidator
from lapel.write.managers.conversations import set_aside_doubles
from lapel.write.managers.meta import FilingPolicy, MetaManager, hold_openings
from lapel.write.managers.refiner import Refiner, Rest

TASK = "reread"
STAGES = (Stage.LLM, Stage.LLM_CONVERSATION)

_ENTRIES = 500
_POLICY = FilingPolicy(follows_hubs=True, notes_citations=True, spares_edits=True)


def reread_next(store: Store, llm: Llm) -> bool:
    """Read a batch of notes, queue more, or read a conversation. Says if more may be due."""
    now = store.clock()
    has_notes = bool(store.jobs.due(Stage.LLM, now, 1))
    if not has_notes and queue_next(store):
        return True
    if not (has_notes or store.jobs.conversations(now, Stage.LLM_CONVERSATION)):
        return False
    assert store.vectors.model
    meta = MetaManager(store, LlmReasoner(llm), load_embedder(store.vectors.model), _POLICY)
    with Task(store, TASK).lease() as held:
        if has_notes:
            return held and Refiner(meta, llm, Rest(store)).refine_next()
        return held and LlmConsolidator(meta, llm, Rest(store)).consolidate_next()


def queue_next(store: Store) -> bool:
    """Queue what the next stretch of the change log calls for. False at its end."""
    task = Task(store, TASK)
    if not task.next_entries(1):
        return False
    with store.transaction():
        if entries := task.next_entries(_ENTRIES):
            _follow(store, entries)
            task.advance(entries[-1].seq)
    return True


def _follow(store: Store, entries: Sequence[LoggedChange]) -> None:
    """A local reading shows in the log as a summary. The LLM's own results set nothing off."""
    from_hubs = {entry.id for entry in entries if entry.hub}
    records = store.get_all(entry.id for entry in entries if entry.kind)
    turns = [each for each in records if each.event_type is EventType.UTTERANCE]
    store.jobs.add((turn.id for turn in turns), Stage.LLM)
    hold_openings(store, turns)
    for record in records:
        if record.event_type is not EventType.CONVERSATION:
            set_aside_doubles(store, record)
        elif record.conversation and (record.id in from_hubs or record.author is not Author.LLM):
            store.jobs.add(synced_talk_ids(store, record.conversation), Stage.LLM_CONVERSATION)

"""Having an LLM read the synced turns, with the hub's own reasoner, managers and guards."""

from lapel.maintenance.refinement.tasks import Task
from lapel.models.embedder import load_embedder
from lapel.reasoning.llm.client import Llm
from lapel.reasoning.llm.reasoner import LlmReasoner
from lapel.store import Store
from lapel.store.jobs import Stage
from lapel.types.kinds import EventType
from lapel.write.managers.meta import FilingPolicy, MetaManager
from lapel.write.managers.refiner import Refiner

TASK = "reread"

_ENTRIES = 500
_POLICY = FilingPolicy(drops_core_turns=True, notes_citations=True, spares_edits=True)


def reread_next(store: Store, llm: Llm) -> bool:
    """Read one batch of turns, or queue the next. Says if there may be more to do at once."""
    task = Task(store, TASK)
    if not store.jobs.due(Stage.LLM, store.clock(), 1):
        return _queue_turns(store, task)
    assert store.vectors.model
    meta = MetaManager(store, LlmReasoner(llm), load_embedder(store.vectors.model), _POLICY)
    with task.lease() as held:
        return held and Refiner(meta, llm).refine_next()


def _queue_turns(store: Store, task: Task) -> bool:
    """Refinement never writes a turn, so its own results cannot set it off again."""
    if not task.next_entries(1):
        return False
    with store.transaction():
        if entries := task.next_entries(_ENTRIES):
            turns = (entry.id for entry in entries if entry.event_type == EventType.UTTERANCE)
            store.jobs.add(turns, Stage.LLM)
            task.advance(entries[-1].seq)
    return True

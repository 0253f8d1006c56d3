"""Having an LLM read the synced turns, with the hub's own reasoner, managers and guards."""

from dataclasses import replace

from lapel.maintenance.refinement.tasks import Task
from lapel.models.embedder import load_embedder
from lapel.reasoning.interface import Reading, Reasoner, Scene
from lapel.reasoning.llm.client import Llm
from lapel.reasoning.llm.reasoner import LlmReasoner
from lapel.store import Store
from lapel.store.jobs import Stage
from lapel.types.kinds import CoreFact, EventType
from lapel.types.records import Author, Operation, Record, Source
from lapel.write.managers.citations import note_citations
from lapel.write.managers.meta import MetaManager
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.refiner import Refiner

TASK = "reread"

_ENTRIES = 500


class _CloudDesk(RecordBuilder):
    def put(self, record: Record, how: Operation, why: str, source: Source) -> Record:
        old = self.store.get(record.id)
        if old and old.author is Author.USER and how is not Operation.NOOP:
            return old  # on a hub a later turn may retire an edit; the cloud's model may not
        written = super().put(record, how, why, source)
        added = (each for each in record.sources if not (old and each in old.sources))
        note_citations(self.store, record.id, added)
        return written


class _CloudMeta(MetaManager):
    def read(self, reasoner: Reasoner, scene: Scene) -> Reading:
        """On a hub, a turn that states what core holds is private, with all that is made of it."""
        reading = super().read(reasoner, scene)
        private = {c.sources[0].id for c in reading.claims if isinstance(c.fact, CoreFact)}

        def may_sync(sources: tuple[Source, ...]) -> bool:
            return private.isdisjoint(source.id for source in sources)

        return replace(
            reading,
            claims=[each for each in reading.claims if may_sync(each.sources)],
            how_tos=[each for each in reading.how_tos if may_sync(each.sources)],
            commitments=[each for each in reading.commitments if may_sync(each.sources)],
        )


def reread_next(store: Store, llm: Llm) -> bool:
    """Read one batch of turns, or queue the next. Says if there may be more to do at once."""
    task = Task(store, TASK)
    if not store.jobs.due(Stage.LLM, store.clock(), 1):
        return _queue_turns(store, task)
    assert store.vectors.model
    meta = _CloudMeta(store, LlmReasoner(llm), load_embedder(store.vectors.model), desk=_CloudDesk)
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

"""The write path: the gate, then the managers, then perhaps an LLM.

A hub and a replica share it. `policies` has what differs between them.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from lapel.errors import LapelError
from lapel.models.embedder import Embedder
from lapel.privacy.classifier import PrivacyClassifier
from lapel.privacy.gate import Gate
from lapel.privacy.review import review_waiting
from lapel.privacy.vault import Vault
from lapel.reasoning.interface import ConversationReader, Reasoner
from lapel.store import Selection, Store
from lapel.store.checkpoints import InTransaction
from lapel.store.jobs import Stage
from lapel.store.keys import Keys
from lapel.store.turns import underived_ids
from lapel.types.inputs import Document, Sighting, Turn
from lapel.types.kinds import Kind
from lapel.types.records import WEARER_SCOPE
from lapel.write.background import BackgroundWorker
from lapel.write.consolidation import Consolidator, OnProgress
from lapel.write.managers.episodic import drop_summaries_of_notes
from lapel.write.managers.meta import MetaManager
from lapel.write.managers.summaries import Summariser
from lapel.write.policies import WritePolicy

if TYPE_CHECKING:
    from lapel.reasoning.llm.client import Llm
    from lapel.write.llm_consolidation import LlmConsolidator
    from lapel.write.managers.refiner import Refiner

HUB_ONLY = "This is a replica of a memory: do that on the hub"


class Writer:
    def __init__(
        self,
        store: Store,
        policy: WritePolicy,
        classifier: PrivacyClassifier,
        embedder: Embedder,
        reasoner: Reasoner,
        summariser: Summariser,
        reader: Callable[[], ConversationReader],
        llm: "Llm | None" = None,
    ) -> None:
        """`reasoner` reads each turn as it is added, and `reader` talk that has ended.

        `llm` reads again after either: notes a few at a time, and talk a conversation at a time.
        """
        self._store = store
        self.policy = policy
        self.drafter = policy.drafter
        self.gate = Gate(store, policy.gate, classifier, embedder, self.drafter)
        self._meta = MetaManager(
            store,
            reasoner,
            embedder,
            policy.filing,
            summariser,
            llm_follows=llm is not None,
            in_background=lambda: self._worker is not None,
        )
        self._worker: BackgroundWorker | None = None
        self._stopping = threading.Event()
        self._consolidator = Consolidator(self._meta, reader, self._stopping)
        self._refiner: Refiner | None = None
        self._llm_consolidator: LlmConsolidator | None = None
        if llm:
            from lapel.write import llm_consolidation  # httpx is slow to import
            from lapel.write.managers import refiner

            llm, rest = llm.until(self._stopping), refiner.Rest(store)
            self._refiner = refiner.Refiner(self._meta, llm, rest)
            self._llm_consolidator = llm_consolidation.LlmConsolidator(self._meta, llm, rest)

    @property
    def keys(self) -> Keys:
        if self.policy.keys is None:
            raise LapelError(HUB_ONLY)
        return self.policy.keys

    @property
    def vault(self) -> Vault:
        if self.gate.vault is None:
            raise LapelError(HUB_ONLY)
        return self.gate.vault

    def add(
        self,
        turns: str | Turn | Sequence[str | Turn],
        alongside: InTransaction | None = None,
        scope: str = WEARER_SCOPE,
        conversation: str | None = None,
    ) -> list[str]:
        fresh_ids = self.policy.random_ids or scope != WEARER_SCOPE
        drafts = self.drafter.turns(turns, scope, conversation=conversation, fresh_ids=fresh_ids)
        return self._then_file(self.gate.admit_turns(self.policy.accept_turns(drafts), alongside))

    def see(
        self, sightings: Iterable[Sighting], alongside: InTransaction | None = None
    ) -> list[str]:
        drafts = [self.drafter.sighting(sighting) for sighting in sightings]
        return self._then_file(self.gate.admit_sightings(drafts, alongside))

    def add_document(self, document: Document) -> list[str]:
        return self._then_file(self.gate.admit_document(self.drafter.document(document)))

    def consolidate(self, on_progress: OnProgress) -> int:
        self.file_waiting()
        count = self._consolidator.consolidate_all(on_progress)
        if count:
            self._then_file([])
        if not self._worker:
            self._have_llm_consolidate()
        return count

    def consolidate_next(self) -> bool:
        """Read one conversation that has ended. False if there is none."""
        return self._consolidator.consolidate_next()

    def refile(self, since: datetime | None, on_progress: OnProgress) -> int:
        """It waits for the LLM, even where other writes leave that to the background."""
        ids: list[str] = []
        if since:
            selection = Selection(kinds=(Kind.EPISODIC, Kind.RESOURCE), since=since)
            ids = underived_ids(self._store, selection)
        with self._store.transaction():
            if not self._refiner:
                self._store.jobs.drop(Stage.LLM)
                self._store.jobs.drop(Stage.LLM_CONVERSATION)
            drop_summaries_of_notes(self._store)
            self._store.jobs.add(ids)
            self._store.jobs.hasten()
            waiting = self._store.jobs.backlog().waiting
        self._consolidator.queue_unread()
        self.file_waiting()
        self._consolidator.consolidate_all(on_progress)
        self.file_waiting()
        if self._refiner:
            self._refiner.refine_waiting(at_once=True)
        self._have_llm_consolidate()
        return waiting

    def file_waiting(self) -> None:
        """The part that needs no LLM, which is quick enough to do before any read."""
        filed = False
        while True:
            if vault := self.gate.vault:
                review_waiting(self._store, self.gate, vault, self.drafter)
            if not self._meta.file_waiting():
                break
            filed = True  # which may have revealed the wearer's name, so the gate looks again
        if filed and (worker := self._worker):
            worker.wake()

    @contextmanager
    def in_background(
        self, after_batch: Callable[[], None], is_idle: Callable[[], bool]
    ) -> Iterator[None]:
        """Meanwhile a thread of its own runs the LLM, and consolidates while the host `is_idle`."""
        if self._worker:
            yield
            return

        def step() -> bool:
            refiner = self._refiner
            refined = refiner is not None and refiner.rested and refiner.refine_next()
            worked = (is_idle() and self.consolidate_next()) or refined
            if not worked and refiner and refiner.rested and self._llm_consolidator:
                worked = self._llm_consolidator.consolidate_next()  # last, as it may take minutes
            if worked:
                after_batch()
            return worked

        self._worker = BackgroundWorker(step, self._stopping)
        try:
            yield
        finally:
            self.stop_background()

    def wait_for_background(self, timeout: float) -> bool:
        """False if a model is still reading after so many seconds."""
        worker = self._worker
        return worker is None or worker.wait_until_idle(timeout)

    def stop_background(self) -> None:
        """A request in flight is abandoned, and its turns stay queued."""
        if worker := self._worker:
            worker.stop()
            self._worker = None
            self._stopping.clear()

    def _have_llm_consolidate(self) -> None:
        """If it makes a turn private, that conversation is read once more."""
        if llm := self._llm_consolidator:
            llm.consolidate_all()
            if self._store.jobs.due(Stage.LOCAL, self._store.clock(), 1):
                self.file_waiting()
                self._consolidator.consolidate_all(lambda done, total: None)
                llm.consolidate_all()

    def _then_file(self, ids: list[str]) -> list[str]:
        self.file_waiting()
        if worker := self._worker:
            worker.wake()
        elif self._refiner:
            self._refiner.refine_waiting()
        return ids

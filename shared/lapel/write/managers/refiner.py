"""An LLM's second reading of notes. The local result stands unless this improves on it."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from lapel.errors import LlmUnavailableError
from lapel.privacy.audiences import Audience
from lapel.reasoning.interface import Claim, Scene
from lapel.reasoning.llm.client import Llm, LlmBusyError, LlmStoppedError
from lapel.reasoning.llm.condense import condense
from lapel.reasoning.llm.reasoner import SIDE_BY_SIDE, LlmReasoner
from lapel.reasoning.llm.transcript import first_batch
from lapel.reasoning.llm.update_decision import decide
from lapel.store import Selection, Store
from lapel.store.facts import queued_with
from lapel.store.jobs import LONGEST_WAIT, Stage
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Record
from lapel.write.managers import core, facts
from lapel.write.managers.meta import MetaManager

_BATCH = 8
_CONDENSED_AT_ONCE = 30
_REST = timedelta(seconds=30)


class Rest:
    """The time for which an endpoint that has failed is left alone."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._began: datetime | None = None
        self._length = _REST

    @property
    def is_over(self) -> bool:
        return not self._began or abs(self._store.clock() - self._began) >= self._length

    def begin(self, error: LlmUnavailableError) -> None:
        """A pause that the endpoint asks for is kept with the jobs, for other processes too."""
        asked = error.retry_after if isinstance(error, LlmBusyError) else None
        self._began = self._store.clock()
        self._length = min(max(asked or _REST, _REST), LONGEST_WAIT)
        if asked:
            for stage in (Stage.LLM, Stage.LLM_CONVERSATION):
                self._store.jobs.hold_off(stage, self._began, self._length)


class Refiner:
    """No transaction is open while the model is asked."""

    def __init__(self, meta: MetaManager, llm: Llm, rest: Rest) -> None:
        self._llm = llm
        self._meta = meta
        self._store = meta.store
        self._alone = threading.Lock()
        self._rest = rest

    @property
    def rested(self) -> bool:
        """False for a while after the endpoint has failed."""
        return self._rest.is_over

    def refine_waiting(self, *, at_once: bool = False) -> None:
        """After the endpoint fails, writes do not wait on it for a while, unless `at_once`."""
        if self.rested or at_once:
            while self.refine_next():
                pass

    def refine_next(self) -> bool:
        """Read one batch. False if none is due, the endpoint failed or the host is stopping."""
        with self._alone:
            if not (due := self._meta.due(Stage.LLM, _BATCH)):
                return False
            talk = self._meta.read_whole(due[0].conversation)
            if any(each.id in talk for each in due):
                self._leave_to_consolidation(talk)
                return True
            # What is made by reading a private record is private, so the two are read apart.
            waiting = [each for each in due if _batch_key(each) == _batch_key(due[0])]
            if due[0].kind is Kind.SEMANTIC:
                waiting = self._moved_out_of_core(due[0])
            else:
                waiting = list(first_batch(waiting))
            try:
                self._refine(waiting)
            except LlmStoppedError:
                return False  # no failure: the turns stay due
            except Exception as error:  # noqa: BLE001  (the turns are safe, and are read again)
                self._meta.postpone(Stage.LLM, waiting, error)
                if isinstance(error, LlmUnavailableError):
                    self._store.jobs.postpone_all(Stage.LLM, self._store.clock(), str(error))
                    self._rest.begin(error)
                    return False
            return True

    def _leave_to_consolidation(self, talk: frozenset[str]) -> None:
        with self._store.transaction():
            self._store.jobs.finish(talk, Stage.LLM)
            self._store.jobs.add(talk, Stage.LLM_CONVERSATION)

    def _moved_out_of_core(self, first: Record) -> list[Record]:
        """The facts that had to leave core are condensed together, across conversations."""
        return [first, *queued_with(self._store, first, Stage.LLM)[:_CONDENSED_AT_ONCE]]

    def _refine(self, waiting: Sequence[Record]) -> None:
        if not Audience.model(self._llm.settings.may_read_private).sees(waiting[0]):
            self._store.jobs.finish((record.id for record in waiting), Stage.LLM)
        elif waiting[0].kind is Kind.SEMANTIC:
            self._condense(waiting)
        else:
            scene = self._scene(waiting)
            reading = self._meta.read(LlmReasoner(self._llm), scene)
            with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
                claims = list(pool.map(partial(self._decided, waiting[0]), reading.claims))
            self._meta.commit(Stage.LLM, waiting, scene.earlier, replace(reading, claims=claims))

    def _scene(self, waiting: Sequence[Record]) -> Scene:
        audience = _audience_for(waiting[0])
        scene = self._meta.scene(waiting)
        summaries = self._store.select(
            Selection(
                conversation=waiting[0].conversation,
                event_type=EventType.CONVERSATION,
                scope=waiting[0].scope,
            )
        )
        earlier = audience.filter(scene.earlier)
        return replace(
            scene,
            earlier=earlier,
            summary=" ".join(each.text for each in audience.filter(summaries)),
        )

    def _decided(self, turn: Record, claim: Claim) -> Claim:
        vector = self._meta.embedder.embed(claim.text)
        similar = facts.similar_facts(self._store, claim.fact, vector, turn)
        shown = [each for each in _audience_for(turn).filter(similar) if not each.outdated]
        # A fact of the same predicate is the likeliest to matter.
        shown.sort(key=lambda each: each.predicate != claim.fact.predicate)
        return replace(claim, decision=decide(self._llm, claim, shown[: facts.SIMILAR]))

    def _condense(self, moved: Sequence[Record]) -> None:
        digests = condense(self._llm, [fact for fact in moved if not fact.outdated])
        with self._store.transaction():
            if self._meta.unchanged(moved) and self._store.jobs.finish(
                (f.id for f in moved), Stage.LLM
            ):
                for digest in digests:
                    core.add_digest(self._store, digest.text, digest.facts)


def _audience_for(turn: Record) -> Audience:
    """What is made of a public turn may sync, so even a trusted model makes it from public ones."""
    return Audience.model(turn.private)


def _batch_key(record: Record) -> tuple[Kind, bool]:
    return record.kind, record.private

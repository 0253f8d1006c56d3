"""An LLM reads a conversation once it has been consolidated, in place of the local reader.

The local reading stands until, and wherever, the model has nothing verified to put in its place.
"""

import logging
import threading
from collections.abc import Sequence

from lapel.errors import LlmUnavailableError, reason_for
from lapel.privacy.audiences import Audience
from lapel.reasoning.llm.client import Llm, LlmStoppedError
from lapel.store import lookups
from lapel.store.jobs import Stage
from lapel.store.talk import summary_of
from lapel.types.kinds import CoreFact
from lapel.types.records import Author, Record
from lapel.write.consolidation import Part, by_privacy, guarded
from lapel.write.managers import completion, conversations, episodic
from lapel.write.managers.meta import MetaManager
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.refiner import Rest

_log = logging.getLogger(__name__)

_STAGE = Stage.LLM_CONVERSATION
_UNFILED = "Its last turns have yet to be filed"


class LlmConsolidator:
    """No transaction is open, and no lock that a write needs is held, while the model is asked."""

    def __init__(self, meta: MetaManager, llm: Llm, rest: Rest) -> None:
        self._meta = meta
        self._store = meta.store
        self._llm = llm
        self._rest = rest
        self._alone = threading.Lock()

    def consolidate_all(self) -> None:
        """Those that wait, whether or not they have failed before, until the endpoint fails."""
        for conversation in self._store.jobs.conversations(stage=_STAGE):
            if not self._consolidate(conversation):
                return

    def consolidate_next(self) -> bool:
        """False if none is due, the endpoint failed or the host is stopping."""
        due = self._store.jobs.conversations(self._store.clock(), _STAGE)
        return bool(due) and self._consolidate(due[0])

    def _consolidate(self, conversation: str) -> bool:
        with self._alone:
            try:
                if turns := self._ready(conversation):
                    self._commit(conversation, turns, self._read(turns))
            except LlmStoppedError:
                return False  # no failure: the conversation stays due
            except Exception as error:  # noqa: BLE001  (the local reading stands)
                reason = reason_for(error)
                _log.warning("The LLM failed on %s (%s); it will try again", conversation, reason)
                self._postpone(conversation, reason)
                if isinstance(error, LlmUnavailableError):
                    self._rest.begin(error)
                    return False
            return True

    def _ready(self, conversation: str) -> list[Record]:
        """The turns to read now. If there are none, their jobs are dropped or postponed."""
        store, jobs = self._store, self._store.jobs
        with store.transaction():
            if not (queued := jobs.waiting_in(conversation, _STAGE)):
                return []  # another thread or process has done it
            ids, summary = self._meta.read_whole(conversation), summary_of(store, conversation)
            if not (ids and summary) or summary.waiting or jobs.waiting_in(conversation):
                jobs.finish(queued, _STAGE)  # the local reading comes first, and queues it again
                return []
            if any(jobs.waiting_in(conversation, stage) for stage in (Stage.GATE, Stage.LOCAL)):
                self._postpone(conversation, _UNFILED)  # filing may show them to be private
                return []
            return [turn for turn in lookups.turns_of(store, conversation) if turn.id in ids]

    def _read(self, turns: Sequence[Record]) -> list[Part]:
        from lapel.reasoning.llm.conversation import LlmConversationReader  # it is slow to import

        reader = LlmConversationReader(self._llm)
        audience = Audience.model(self._llm.settings.may_read_private)
        return [
            Part(each, guarded(self._meta, reader.read(each), each))
            for each in by_privacy(audience.filter(turns))
        ]

    def _commit(self, conversation: str, turns: Sequence[Record], parts: Sequence[Part]) -> None:
        """A conversation that has changed since it was read is read afresh."""
        store, meta = self._store, self._meta
        texts = (text for part in parts for text in conversations.texts_of(part.found))
        vectors = {text: meta.embedder.embed(text) for text in texts}
        with store.transaction():
            if self._ready(conversation) != turns:
                return
            store.jobs.finish(store.jobs.waiting_in(conversation, _STAGE), _STAGE)
            store.jobs.finish((turn.id for turn in turns), Stage.LLM)
            if parts and self._withdraws_core_turns(parts[0]):
                return
            for part in parts:
                if meta.policy.follows_hubs:
                    conversations.set_aside_earlier(store, part.turns, part.found)
                else:
                    conversations.clear_for_llm(store, part.turns, part.found)
                builder = RecordBuilder(
                    store,
                    part.turns,
                    vectors,
                    Author.LLM,
                    notes_citations=meta.policy.notes_citations,
                    spares_edits=meta.policy.spares_edits,
                    overheard=True,
                )
                conversations.file_findings(builder, part.found)
                completion.tick_off_since(builder, part.turns)
                episodic.improve_summary(
                    store, part.turns[0], part.found, notes_citations=meta.policy.notes_citations
                )

    def _withdraws_core_turns(self, part: Part) -> bool:
        """A turn about the wearer's identity or health becomes private, and all is read again."""
        reading = part.found.reading
        has_core = any(isinstance(claim.fact, CoreFact) for claim in reading.claims)
        if not has_core or part.turns[0].private or self._meta.policy.follows_hubs:
            return False
        self._meta.keep_core_sources_private(reading)
        return True

    def _postpone(self, conversation: str, reason: str) -> None:
        jobs = self._store.jobs
        jobs.postpone(jobs.waiting_in(conversation, _STAGE), _STAGE, self._store.clock(), reason)

"""Consolidation: overheard talk is read as a whole, once the conversation has ended.

Until then its turns hold a job of the stage `CONVERSATION`, which nothing else waits for.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace

from lapel.errors import reason_for
from lapel.models.cache import is_present
from lapel.reasoning.interface import ConversationReader, ConversationReading, Scene
from lapel.store import Selection, lookups
from lapel.store.jobs import Stage
from lapel.store.talk import possible_talk, talk_in
from lapel.types.generated import is_generated
from lapel.types.kinds import EventType
from lapel.types.records import Author, Record
from lapel.write.managers import completion, conversations, episodic
from lapel.write.managers.meta import MetaManager
from lapel.write.managers.owners import with_owners
from lapel.write.managers.record_builder import RecordBuilder

_log = logging.getLogger(__name__)

OnProgress = Callable[[int, int], None]
"""Is told how many conversations have been read, and how many there are."""

_TRIES = 2
"""For a conversation that changes while it is read. After that it goes on waiting."""
_STOP_SECONDS = 0.2
_READ_WITHOUT = "read_without/"
"""In `meta`, before a conversation's id: the model that its reading lacked."""


class _StoppedError(Exception):
    """The host is stopping, and has abandoned a reading."""


@dataclass(frozen=True, slots=True)
class Part:
    """A conversation's public turns or its private ones, with what was found in them."""

    turns: Sequence[Record]
    found: ConversationReading


class Consolidator:
    """No transaction is open, and no lock that a write needs is held, while the reader works."""

    def __init__(
        self, meta: MetaManager, reader: Callable[[], ConversationReader], stopping: threading.Event
    ) -> None:
        """`reader` is called only when there is something to read."""
        self._meta = meta
        self._store = meta.store
        self._reader = reader
        self._stopping = stopping
        self._alone = threading.Lock()

    def consolidate_all(self, on_progress: OnProgress) -> int:
        """Those that wait, whether or not they have ended or failed before. Returns how many."""
        self._queue_for_new_models()
        waiting, done = self._store.jobs.conversations(), 0
        for index, conversation in enumerate(waiting):
            on_progress(index, len(waiting))
            done += self._consolidate(conversation, self._read)
        if waiting:
            on_progress(len(waiting), len(waiting))
        return done

    def consolidate_next(self) -> bool:
        """One that has ended, if there is one. It returns soon after `stopping` is set."""
        self._queue_for_new_models()
        ended = self._store.jobs.conversations(due_at=self._store.clock())
        try:
            for conversation in ended[:1]:
                self._consolidate(conversation, self._read_until_stopped)
        except _StoppedError:
            return False
        return bool(ended)

    def queue_unread(self) -> None:
        """Queues the talk that was filed sentence by sentence, as earlier releases did."""
        for conversation in possible_talk(self._store):
            selection = Selection(conversation=conversation, event_type=EventType.CONVERSATION)
            if not any(map(is_generated, self._store.select(selection))):
                self._store.jobs.add(talk_in(self._store, conversation).ids, Stage.CONVERSATION)

    def _queue_for_new_models(self) -> None:
        """Queues the talk that was read without a model which is here now."""
        store = self._store
        lacking = store.meta_by_prefix(_READ_WITHOUT)
        here = set(filter(is_present, set(lacking.values())))
        for conversation in (each for each, model in lacking.items() if model in here):
            with store.transaction():
                store.jobs.add(talk_in(store, conversation).ids, Stage.CONVERSATION)
                store.drop_meta(_READ_WITHOUT + conversation)

    def _consolidate(
        self, conversation: str, read: Callable[[Sequence[Record]], ConversationReading]
    ) -> bool:
        with self._alone:
            try:
                for _ in range(_TRIES):
                    if not self._store.jobs.waiting_in(conversation):
                        return False  # another thread or process has done it
                    turns = self._talk(conversation)
                    parts = [Part(each, read(each)) for each in by_privacy(turns)]
                    if self._commit(conversation, turns, parts):
                        return True
            except _StoppedError:
                raise
            except Exception as error:  # noqa: BLE001  (the turns are safe, and are read again)
                self._postpone(conversation, reason_for(error))
            return False

    def _talk(self, conversation: str) -> list[Record]:
        """The turns that wait count too: forgetting may have made the conversation short."""
        ids = {*talk_in(self._store, conversation).ids, *self._store.jobs.waiting_in(conversation)}
        turns = [turn for turn in lookups.turns_of(self._store, conversation) if turn.id in ids]
        return [turn for turn in turns if turn.via_cloud or not self._meta.policy.own_turns_only]

    def _read(self, turns: Sequence[Record]) -> ConversationReading:
        return guarded(self._meta, self._reader().read(turns), turns)

    def _read_until_stopped(self, turns: Sequence[Record]) -> ConversationReading:
        """A reader cannot be interrupted, so it runs on a thread that can be left behind."""
        result = Future[ConversationReading]()

        def run() -> None:
            try:
                result.set_result(self._reader().read(turns))
            except Exception as error:  # noqa: BLE001  (`result` raises it in the caller)
                result.set_exception(error)

        threading.Thread(target=run, name="lapel-reader", daemon=True).start()
        while not wait([result], _STOP_SECONDS).done:
            if self._stopping.is_set():
                raise _StoppedError
        return guarded(self._meta, result.result(), turns)

    def _commit(self, conversation: str, turns: Sequence[Record], parts: Sequence[Part]) -> bool:
        """False if the conversation has changed since it was read."""
        store, meta = self._store, self._meta
        texts = (text for part in parts for text in conversations.texts_of(part.found))
        vectors = {text: meta.embedder.embed(text) for text in texts}
        with store.transaction():
            if self._talk(conversation) != turns:
                return False
            store.jobs.finish(store.jobs.waiting_in(conversation), Stage.CONVERSATION)
            is_short = not talk_in(store, conversation).is_long
            for part in parts:
                conversations.clear_earlier(store, part.turns, part.found, is_short)
                builder = RecordBuilder(
                    store,
                    part.turns,
                    vectors,
                    Author.LOCAL,
                    notes_citations=meta.policy.notes_citations,
                    overheard=True,
                )
                conversations.file_findings(builder, part.found)
                completion.tick_off_since(builder, part.turns)
                if part.found.lacked_model:
                    store.set_meta(_READ_WITHOUT + conversation, part.found.lacked_model)
            if parts:
                episodic.summarise_talk(
                    store,
                    meta.summariser,
                    parts[0].turns[0],
                    parts[0].found,
                    notes_citations=meta.policy.notes_citations,
                )
            if meta.llm_follows and not is_short:  # it reads short talk like notes
                store.jobs.add((turn.id for turn in turns), Stage.LLM_CONVERSATION)
        return True

    def _postpone(self, conversation: str, reason: str) -> None:
        _log.warning("Consolidating %s failed (%s); it will be read later", conversation, reason)
        jobs = self._store.jobs
        jobs.postpone(
            jobs.waiting_in(conversation), Stage.CONVERSATION, self._store.clock(), reason
        )


def guarded(
    meta: MetaManager, found: ConversationReading, turns: Sequence[Record]
) -> ConversationReading:
    """What any reader found, less what the managers' guards forbid."""
    found = with_owners(meta.store, conversations.checked(found, turns), turns)
    scene = Scene(turns, overheard=frozenset(turn.id for turn in turns))
    return replace(found, reading=meta.guarded(found.reading, scene))


def by_privacy(turns: Sequence[Record]) -> list[list[Record]]:
    """The public turns, then the private ones. Read apart, they lend each other no words."""
    parts = ([turn for turn in turns if turn.private is private] for private in (False, True))
    return [part for part in parts if part]

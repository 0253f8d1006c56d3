"""The second commit of a write: read the waiting turns, and route what they hold."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from lapel.errors import LapelError
from lapel.inputs import ASSISTANT, UNKNOWN
from lapel.kinds import CoreFact, EventType, Kind
from lapel.managers import core, episodic, facts, procedural, resource
from lapel.managers.desk import Desk
from lapel.models.embedder import Embedder, Vector
from lapel.reasoning.reading import Reading, Reasoner, Scene
from lapel.records import Author, Operation, Record
from lapel.redaction import Redactor
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.store.rows import micros

_log = logging.getLogger(__name__)

_BATCH = 100
_EARLIER = 10


class MetaManager:
    def __init__(self, store: Store, reasoner: Reasoner, embedder: Embedder) -> None:
        self._store = store
        self._reasoner = reasoner
        self._embedder = embedder

    def file_waiting(self) -> None:
        """File all that is due. What fails stays in the queue, to be tried again later."""
        jobs, now = self._store.jobs, self._store.clock()
        while waiting := list(self._store.numbered(jobs.due(Stage.LOCAL, now, _BATCH)).values()):
            try:
                self._file(waiting)
            except Exception as error:  # noqa: BLE001  (the turns are safe; one must not block all)
                # Only our own messages are known to quote no memory.
                reason = str(error) if isinstance(error, LapelError) else type(error).__name__
                _log.warning("Filing failed, and will be tried again: %s", reason)
                jobs.postpone((record.id for record in waiting), Stage.LOCAL, now, reason)

    def _file(self, waiting: Sequence[Record]) -> None:
        scene = self._scene(waiting)
        reading = _admissible(self._reasoner.read(scene), scene) if scene.turns else Reading()
        vectors = self._embed(reading)
        seen = [*scene.earlier, *waiting]
        with self._store.transaction():
            versions = {each.id: each.version for each in self._store.get_all(r.id for r in seen)}
            if any(versions.get(record.id) != record.version for record in seen):
                return  # erased, edited or made private meanwhile: the loop reads it afresh
            if not self._store.jobs.finish((record.id for record in waiting), Stage.LOCAL):
                return  # another process has filed them
            self._keep_core_sources_private(reading)
            turns = self._store.get_all(record.id for record in seen)
            self._route(Desk(self._store, turns, vectors, Author.LOCAL), reading, waiting)

    def _route(self, desk: Desk, reading: Reading, waiting: Sequence[Record]) -> None:
        for claim in reading.claims:
            facts.file_claim(desk, claim)
        if any(isinstance(claim.fact, CoreFact) for claim in reading.claims):
            core.compact(self._store, waiting[0].scope)
        for how_to in reading.how_tos:
            procedural.file_how_to(desk, how_to)
        for commitment in reading.commitments:
            episodic.file_commitment(desk, commitment)
        for record in waiting:
            if record.event_type is EventType.SIGHTING:
                resource.file_frame_text(desk, record)
        if waiting[0].event_type is EventType.UTTERANCE:
            episodic.summarise_conversation(self._store, waiting[0])
        elif waiting[0].kind is Kind.RESOURCE:
            resource.summarise_document(self._store, waiting[0])

    def _scene(self, waiting: Sequence[Record]) -> Scene:
        turns = [record for record in waiting if _is_speech(record)]
        if not turns:
            return Scene(())
        earlier = self._store.numbered(
            self._store.database.column(
                "SELECT n FROM records WHERE conversation = ? AND event_type = ? "
                "AND (at, n) < (?, (SELECT n FROM records WHERE id = ?)) "
                "ORDER BY at DESC, n DESC LIMIT ?",
                *(turns[0].conversation, EventType.UTTERANCE),
                *(micros(turns[0].at), turns[0].id, _EARLIER),
            )
        )
        return Scene(turns, list(earlier.values()))

    def _embed(self, reading: Reading) -> dict[str, Vector]:
        texts = [
            *(claim.text for claim in reading.claims),
            *(commitment.text for commitment in reading.commitments),
            *(procedural.procedure_text(how_to.procedure) for how_to in reading.how_tos),
        ]
        return {text: self._embedder.embed(text) for text in texts}

    def _keep_core_sources_private(self, reading: Reading) -> None:
        """Core never syncs, so neither may a turn that says the same."""
        for claim in reading.claims:
            if isinstance(claim.fact, CoreFact):
                cause = Cause(Operation.UPDATE, "it states something that core holds")
                Redactor(self._store).withdraw(claim.sources[0].id, cause)


def _is_speech(record: Record) -> bool:
    """A document is read as speech only if it is known whose words it holds."""
    if record.kind is Kind.RESOURCE:
        return record.speaker != UNKNOWN and not record.sources
    return record.event_type is EventType.UTTERANCE


def _admissible(reading: Reading, scene: Scene) -> Reading:
    speakers = {turn.id: turn.speaker for turn in (*scene.earlier, *scene.turns)}
    claims = (facts.admissible(claim, speakers[claim.sources[0].id]) for claim in reading.claims)
    said = {id for id, speaker in speakers.items() if speaker.lower() != ASSISTANT}
    return replace(
        reading,
        claims=[claim for claim in claims if claim],
        how_tos=[each for each in reading.how_tos if each.sources[0].id in said],
        commitments=[each for each in reading.commitments if each.sources[0].id in said],
    )

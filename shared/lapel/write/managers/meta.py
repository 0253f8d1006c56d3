"""The second commit of a write: read the waiting turns, and route what they hold."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from lapel.errors import LapelError, attempt, reason_for
from lapel.models.embedder import Embedder
from lapel.privacy.gate import SILENCE
from lapel.privacy.names import NAME_PREDICATE
from lapel.privacy.redaction import Redactor
from lapel.reasoning.interface import Claim, Reading, Reasoner, Scene
from lapel.reasoning.local.cues import CALLS_LAPEL
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.store.talk import (
    Talk,
    holds_only_notes,
    opening_ids,
    summary_of,
    synced_talk_ids,
    talk_in,
)
from lapel.store.turns import earlier_turns
from lapel.types.inputs import ASSISTANT, UNKNOWN
from lapel.types.kinds import Block, CoreFact, EventType, Kind
from lapel.types.records import WEARER_SCOPE, Author, Operation, Record, Source
from lapel.write.managers import (
    completion,
    core,
    episodic,
    facts,
    procedural,
    resource,
    routines,
    verbatim,
)
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.summaries import QuotingSummariser, Summariser

_log = logging.getLogger(__name__)

_BATCH = 100
_EARLIER = 10
_NO_TALK = Talk()
_STILL_ARRIVING = timedelta(seconds=30)
"""The wait after a turn of an old recording, of which more may follow."""
_CLOUD_FIRST = timedelta(minutes=30)
"""A hub waits this much longer with talk from the cloud, so that the two do not file it twice."""


@dataclass(frozen=True, slots=True)
class FilingPolicy:
    """What differs between filing on a hub, on a replica, and by the cloud's LLM."""

    has_core: bool = True
    """Otherwise a claim for core is filed as an ordinary fact."""
    follows_hubs: bool = False
    """It is the cloud's LLM, which can neither make a turn private nor see an offline edit.

    It files nothing from a turn that states a core fact, and erases nothing that it replaces.
    """
    own_turns_only: bool = False
    """File only the turns that entered at this replica. The hubs file the others."""
    notes_citations: bool = False
    """A hub may change a turn before it hears what the cloud made of it: see `citations`."""
    spares_edits: bool = False
    """Never change or retire what the user edited. On a hub, a later turn may retire it."""
    before_filing: Callable[[Sequence[Record]], None] = lambda waiting: None
    """Gets the waiting records, and may make them private. Until they are filed, none syncs."""
    accepts_name: Callable[[str, bool], bool] = lambda name, overheard: True
    """Whether a name that the wearer seems to give as their own is to be believed."""


@dataclass(frozen=True, slots=True)
class MetaManager:
    store: Store
    reasoner: Reasoner
    embedder: Embedder
    policy: FilingPolicy
    summariser: Summariser = field(default_factory=QuotingSummariser)
    llm_follows: bool = False
    """Whether what has been filed is queued again, for an LLM to read."""
    in_background: Callable[[], bool] = lambda: False
    """Whether a thread reads that queue. Otherwise a write waits for it, and cannot put it off."""

    def file_waiting(self) -> bool:
        """File all that is due, and say if anything was. What fails is tried again later."""
        worked = False
        while waiting := self.due(Stage.LOCAL, _BATCH):
            worked = True
            self._file(waiting)
        return worked

    def _file(self, waiting: Sequence[Record]) -> None:
        """After a failure it halves the batch, so that only the turn at fault has to wait."""
        try:
            self.policy.before_filing(waiting)
            if waiting := self.store.get_all(record.id for record in waiting):
                scene, talk = self.scene(waiting), self._talk_among(waiting)
                reading = _less_talk(self._read_or_retry_alone(scene), talk.deferred)
                self.commit(Stage.LOCAL, waiting, scene.earlier, reading, talk)
        except Exception as error:  # noqa: BLE001  (the turns are safe; one must not block all)
            if len(waiting) == 1 or isinstance(error, LapelError):
                self.postpone(Stage.LOCAL, waiting, error)
            else:
                self._file(waiting[: len(waiting) // 2])
                self._file(waiting[len(waiting) // 2 :])

    def _talk_among(self, waiting: Sequence[Record]) -> Talk:
        """That of their conversation."""
        turns = [record for record in waiting if record.event_type is EventType.UTTERANCE]
        if not turns or turns[0].scope != WEARER_SCOPE:
            return _NO_TALK
        return talk_in(self.store, turns[0].conversation)

    def read_whole(self, conversation: str | None) -> frozenset[str]:
        """The ids of its turns that an LLM reads together. It reads the others like notes."""
        if conversation and self.policy.follows_hubs:
            return synced_talk_ids(self.store, conversation)
        return talk_in(self.store, conversation).deferred

    def _read_or_retry_alone(self, scene: Scene) -> Reading:
        """After a failure, try without the earlier turns: one of those may be at fault."""
        reading = attempt(lambda: self.read(self.reasoner, scene))
        if isinstance(reading, Exception):
            return self.read(self.reasoner, replace(scene, earlier=()))
        return reading

    def due(self, stage: Stage, limit: int) -> list[Record]:
        own = self.policy.own_turns_only
        numbers = self.store.jobs.due(stage, self.store.clock(), limit, own=own)
        return list(self.store.numbered(numbers).values())

    def postpone(self, stage: Stage, waiting: Sequence[Record], error: Exception) -> None:
        reason = reason_for(error)
        which = f"turn {waiting[0].id} is" if len(waiting) == 1 else "turns are"
        _log.warning("Filing failed (%s); the %s kept, and will be read again later", reason, which)
        self.store.jobs.postpone((each.id for each in waiting), stage, self.store.clock(), reason)

    def scene(self, waiting: Sequence[Record]) -> Scene:
        turns = [record for record in waiting if _is_speech(record)]
        if not turns:
            return Scene(())
        scene = Scene(turns, earlier_turns(self.store, turns[0], _EARLIER))
        return replace(scene, overheard=self._overheard(scene))

    def _overheard(self, scene: Scene) -> frozenset[str]:
        """A turn of unknown circumstances counts as overheard if several people speak."""
        people = {turn.speaker.lower() for turn in (*scene.earlier, *scene.turns)} - {ASSISTANT}
        known = self.store.circumstances.of(turn.id for turn in scene.turns)
        return frozenset(
            turn.id
            for turn in scene.turns
            if known[turn.id].overheard or (known[turn.id].overheard is None and len(people) > 1)
        )

    def read(self, reasoner: Reasoner, scene: Scene) -> Reading:
        reading = self.guarded(reasoner.read(scene) if scene.turns else Reading(), scene)
        return _without_core_turns(reading) if self.policy.follows_hubs else reading

    def guarded(self, reading: Reading, scene: Scene) -> Reading:
        """The reading, less what the guards on speakers forbid."""
        speakers = {turn.id: turn.speaker for turn in (*scene.earlier, *scene.turns)}
        claims = (facts.admissible(each, speakers[each.sources[0].id]) for each in reading.claims)
        allowed = [each for each in claims if each and self._may_enter_core(each, scene)]
        said = {id for id, speaker in speakers.items() if speaker.lower() != ASSISTANT}
        agents = any(turn.scope != WEARER_SCOPE for turn in scene.turns)
        has_core = self.policy.has_core and not agents
        reading = replace(
            reading,
            claims=[each if has_core else _ordinary(each) for each in allowed],
            how_tos=[each for each in reading.how_tos if each.sources[0].id in said],
            commitments=[each for each in reading.commitments if each.sources[0].id in said],
        )
        rest = verbatim.remarks(self.store, self.embedder, scene.turns, reading) if agents else ()
        reading = replace(reading, claims=[*reading.claims, *rest])
        return reading

    def _may_enter_core(self, claim: Claim, scene: Scene) -> bool:
        """Always true for a claim that is not meant for core."""
        turn = next((each for each in scene.turns if each.id == claim.sources[0].id), None)
        if turn is None or not isinstance(claim.fact, CoreFact):
            return True
        how = self.store.circumstances.of([turn.id])[turn.id]
        if how.not_private or (how.from_another_hub and not turn.private):
            return False
        overheard = turn.id in scene.overheard
        if claim.fact.predicate == NAME_PREDICATE:
            return self.policy.accepts_name(claim.fact.object, overheard)
        if claim.fact.block is Block.PERSONA and (overheard or turn.kind is Kind.RESOURCE):
            return CALLS_LAPEL.search(turn.text, 0, claim.sources[0].end) is not None
        return True

    def commit(
        self,
        stage: Stage,
        waiting: Sequence[Record],
        earlier: Sequence[Record],
        reading: Reading,
        talk: Talk = _NO_TALK,
    ) -> None:
        """The waiting turns that are in `talk` are queued for consolidation."""
        vectors = {text: self.embedder.embed(text) for text in _texts(reading)}
        seen = [*earlier, *waiting]
        with self.store.transaction():
            if not self.unchanged(seen):
                return  # erased, edited or made private meanwhile: it will be read afresh
            if not self.store.jobs.finish((record.id for record in waiting), stage):
                return  # another process has filed them
            self.keep_core_sources_private(reading)
            author = Author.LLM if stage is Stage.LLM else Author.LOCAL
            builder = RecordBuilder(
                self.store,
                self.store.get_all(record.id for record in seen),
                vectors,
                author,
                notes_citations=self.policy.notes_citations,
                spares_edits=self.policy.spares_edits,
            )
            self._route_reading(builder, reading, waiting[0].scope)
            # An agent's turns were not judged for privacy, and no list shows their summary.
            if stage is Stage.LOCAL and waiting[0].scope == WEARER_SCOPE:
                records = [builder.turns[record.id] for record in waiting]
                self._await_end([record for record in records if record.id in talk.ids])
                deferred = talk.deferred
                self._route_records(builder, records, deferred)
                self.queue_for_llm([r for r in waiting if _is_speech(r) and r.id not in deferred])

    def _await_end(self, talk: Sequence[Record]) -> None:
        """A conversation has ended once nothing was said in it, or added to it, for a while."""
        if talk:
            now = self.store.clock()
            ends = max(min(talk[-1].at, now) + SILENCE, now + _STILL_ARRIVING)
            ends += _CLOUD_FIRST if self._is_the_clouds(talk[0]) else timedelta()
            self.store.jobs.await_end((turn.id for turn in talk), ends)

    def _is_the_clouds(self, turn: Record) -> bool:
        """Whether this is a hub, and the turn was added in the cloud, which consolidates it too."""
        return turn.via_cloud and turn.may_sync and not self.policy.own_turns_only

    def _summarise(self, turn: Record) -> None:
        assert turn.conversation
        waiting = bool(self.store.jobs.waiting_in(turn.conversation))
        has_one = summary_of(self.store, turn.conversation) is not None
        if not has_one and holds_only_notes(self.store, turn.conversation):
            return
        if not (waiting and self._is_the_clouds(turn) and has_one):
            episodic.summarise_conversation(
                self.store,
                self.summariser,
                turn,
                waiting=waiting,
                notes_citations=self.policy.notes_citations,
            )

    def unchanged(self, records: Sequence[Record]) -> bool:
        versions = {each.id: each.version for each in self.store.get_all(r.id for r in records)}
        return all(versions.get(record.id) == record.version for record in records)

    def _route_reading(self, builder: RecordBuilder, reading: Reading, scope: str) -> None:
        for claim in reading.claims:
            file = facts.file_claim if claim.fact.subject else verbatim.file_remark
            file(builder, claim)
        if any(isinstance(claim.fact, CoreFact) for claim in reading.claims):
            self.queue_for_llm(core.compact(self.store, scope))
        for how_to in reading.how_tos:
            procedural.file_how_to(builder, how_to)
        for commitment in reading.commitments:
            episodic.file_commitment(builder, commitment)

    def _route_records(
        self, builder: RecordBuilder, waiting: Sequence[Record], talk: Collection[str]
    ) -> None:
        """What follows from the records themselves, and needs no reasoner."""
        for record in waiting:
            if record.event_type is EventType.SIGHTING:
                resource.file_frame_text(builder, record)
            elif record.id not in talk:
                routines.notice_routine(builder, record)
        if turns := [record for record in waiting if record.event_type is EventType.UTTERANCE]:
            completion.tick_off(builder, turns)
            self._summarise(turns[0])
        elif waiting[0].kind is Kind.RESOURCE:
            resource.summarise_document(self.store, self.summariser, waiting[0])

    def queue_for_llm(self, records: Sequence[Record]) -> None:
        if self.llm_follows:
            self.store.jobs.add((record.id for record in records), Stage.LLM)
            if self.in_background():
                hold_openings(self.store, records)

    def keep_core_sources_private(self, reading: Reading) -> None:
        """Core never syncs, so neither may a turn that says the same."""
        for claim in reading.claims:
            if isinstance(claim.fact, CoreFact):
                cause = Cause(Operation.UPDATE, "it states something that core holds")
                Redactor(self.store).withdraw(claim.sources[0].id, cause)


def hold_openings(store: Store, records: Sequence[Record]) -> None:
    """The LLM waits with the first turns of live talk, to read them with the rest if it goes on."""
    now = store.clock()
    live = [record for record in records if now - SILENCE < record.at]
    for conversation in {record.conversation for record in live if record.conversation}:
        held = opening_ids(store, conversation) & {record.id for record in live}
        store.jobs.await_end(held, now + SILENCE, Stage.LLM)


def _less_talk(reading: Reading, talk: Collection[str]) -> Reading:
    """Of talk, only what core holds is filed at once, since that makes its turn private."""
    return Reading(
        [c for c in reading.claims if c.sources[0].id not in talk or isinstance(c.fact, CoreFact)],
        [each for each in reading.how_tos if each.sources[-1].id not in talk],
        [each for each in reading.commitments if each.sources[0].id not in talk],
    )


def _without_core_turns(reading: Reading) -> Reading:
    private = {each.sources[0].id for each in reading.claims if isinstance(each.fact, CoreFact)}

    def may_sync(sources: Sequence[Source]) -> bool:
        return private.isdisjoint(source.id for source in sources)

    return Reading(
        [each for each in reading.claims if may_sync(each.sources)],
        [each for each in reading.how_tos if may_sync(each.sources)],
        [each for each in reading.commitments if may_sync(each.sources)],
    )


def _ordinary(claim: Claim) -> Claim:
    return replace(claim, fact=core.as_ordinary(claim.fact))


def _is_speech(record: Record) -> bool:
    """A document is read as speech only if it is known whose words it holds."""
    if record.kind is Kind.RESOURCE:
        return record.speaker != UNKNOWN and not record.sources
    return record.event_type is EventType.UTTERANCE


def _texts(reading: Reading) -> list[str]:
    return [
        *(claim.text for claim in reading.claims),
        *(commitment.text for commitment in reading.commitments),
        *(procedural.procedure_text(how_to.procedure) for how_to in reading.how_tos),
    ]

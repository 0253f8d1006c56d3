"""Every way in which records are erased. `memory.erasures` calls these, and does what follows."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import dropwhile
from typing import Literal

from lapel.errors import InputError, NotFoundError
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.privacy.redaction import BLANK, Redactor, is_summary
from lapel.reasoning.talk.vocabulary import content
from lapel.store import Selection, Store
from lapel.store.agent_queries import ids_in_scopes
from lapel.store.database import is_hub
from lapel.store.intervals import FOREVER, Interval, IntervalKind
from lapel.store.namings import forget_speakers
from lapel.store.preview import PreviewStore
from lapel.store.rows import EPOCH
from lapel.store.turns import has_spoken, turns_around
from lapel.store.voice_prints import VoicePrints
from lapel.types.kinds import EventType, Fact, Kind
from lapel.types.records import WEARER_SCOPE, Record, Role
from lapel.types.references import Reference
from lapel.types.scopes import Scope
from lapel.write import pending_erasures
from lapel.write.agent_memories import is_listed, told_in
from lapel.write.calendar import exceptions_to, forget_times
from lapel.write.edit import existing
from lapel.write.pending_erasures import ForgottenPerson
from lapel.write.person_traces import Asker, Traces, known_by, name_for_hubs

_PRINTS_KEPT = 10
_REPLIES = 3  # turns
_ID = re.compile(rf"[ -~]{{1,{MAX_NAME_LENGTH}}}")


@dataclass(frozen=True, slots=True)
class Erasure:
    erased: list[Record]
    blanked: list[Record]
    """Records that stay, as they read once the forgotten words are gone."""
    request: str | None = None
    """In the cloud, the id of the request by which the hubs forget what only they hold."""
    kept: tuple[str, ...] = ()
    """The ids of the turns and passages that have the person's name, and stay as another's."""
    doubtful: tuple[str, ...] = ()
    """The ids of the erased turns and passages that may have meant a namesake."""
    reinstated: tuple[str, ...] = ()
    """The ids of the facts that an erased one had retired, and that hold again."""
    repeats: tuple[str, ...] = ()
    """The ids of the replies that stay, and say again what an erased record said."""


@dataclass(frozen=True, slots=True)
class Target:
    id: str | None = None
    conversation: str | None = None
    person: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    keep: tuple[str, ...] = ()
    """The ids of the records that stay, though they seem to be the person's."""
    asker: Asker = Asker.OWNER
    known_as: tuple[Reference, ...] = ()
    """The person's names and roles, in a request from the cloud."""

    def __post_init__(self) -> None:
        given = (self.id, self.conversation, self.person, self.since or self.until)
        if sum(each is not None for each in given) != 1:
            raise InputError("Name one thing to forget: an id, a conversation, a person or a time")
        if self.keep and self.person is None:
            raise InputError("Records can be kept only when a person is forgotten")
        if self.since and self.until and self.since >= self.until:
            raise InputError("The time to forget ends before it starts")

    @property
    def what(self) -> Literal["record", "conversation", "person", "time"]:
        if self.id is not None:
            return "record"
        if self.conversation is not None:
            return "conversation"
        return "time" if self.person is None else "person"


def preview(store: Store, target: Target) -> Erasure:
    """What `forget` would do. It writes nothing, so no writer waits for it.

    Except while a hub hides records for the cloud: only a transaction can show those.
    """
    return forget(store if store.hidden_ids() else PreviewStore(store), target, dry_run=True)


def forget(store: Store, target: Target, *, dry_run: bool) -> Erasure:
    redactor, traces = Redactor(store), None
    replies: list[str] = []
    with store.transaction(keep=not dry_run), store.unhidden():
        if target.person is not None:
            traces = Traces.of(store, _name(target), target.keep, target.asker, target.known_as)
            for each in filter(None, [traces, traces.in_private()]):
                if not dry_run:
                    _cover_spool(store, each)
                _forget_person(store, redactor, each)
                if not dry_run:
                    _forget_names(store, each)
        elif target.id is None:
            if target.what == "time" and not dry_run:
                _cover_time(store, target)
            _forget_all(store, redactor, target)
        elif is_summary(record := existing(store, target.id)):
            _forget_all(store, redactor, Target(conversation=record.conversation))
        else:
            replies = _replies(store, record)
            for going in (record, *exceptions_to(store, record)):
                redactor.forget(going.id)
        if not dry_run:
            store.person_choices.keep_on_shorter_names()
        again = store.get_all(each.id for each in redactor.reinstated)
        erasure = Erasure(
            redactor.erased,
            store.get_all(each.id for each in redactor.rewritten),
            reinstated=tuple(each.id for each in again if not each.outdated),
            repeats=tuple(e.id for e in store.get_all(replies) if _repeats(e, redactor.erased)),
        )
        return replace(erasure, kept=traces.spared, doubtful=traces.doubtful) if traces else erasure


def _replies(store: Store, record: Record) -> list[str]:
    """The ids of the turns that follow the record, or those that it was told in."""
    told = store.get_all(each.id for each in record.sources if each.role is not Role.EXPLAINS)
    numbers = []
    for turn in (record, *told):
        if turn.event_type is EventType.UTTERANCE:
            around = turns_around(store, turn, _REPLIES)
            after = dropwhile(lambda row: not row[2], around)
            numbers += [n for n, _, is_itself in after if not is_itself]
    return [each.id for each in store.numbered(numbers).values()]


def _repeats(reply: Record, erased: Iterable[Record]) -> bool:
    """Whether it has most of the words of one of them, or a fact's whole value."""
    words = content(reply.text)
    for record in (each for each in erased if not is_summary(each)):
        said = content(record.text)
        value = content(record.fields.object) if isinstance(record.fields, Fact) else None
        if 2 * len(said & words) > len(said) or (value and value <= words):
            return True
    return False


def target_for_hubs(store: Store, target: Target) -> Target | None:
    """What a replica asks its hubs to forget as well. An agent's records are on no hub."""
    if target.id is None:
        if target.person is not None:
            who = _name(target)
            return Target(person=name_for_hubs(store, who), known_as=known_by(store, who))
        if target.conversation is not None and not _ID.fullmatch(target.conversation):
            raise NotFoundError(f"No conversation has the id {target.conversation!r}")
        return target
    record = existing(store, target.id)
    if not record.may_sync:
        return None
    return Target(conversation=record.conversation) if is_summary(record) else target


def may_cover_capture(store: Store, target: Target) -> bool:
    """Whether that time or person may also be in capture in the spool or on a device."""
    return target.what == "time" or (target.what == "person" and pending_erasures.may_wait(store))


def forget_among(
    store: Store, person: ForgottenPerson, ids: Collection[str], spoken: Iterable[str]
) -> bool:
    """Forget a person in these new turns or passages only. Returns whether any had them.

    `spoken` has the ids of the turns that are in the person's voice.
    """
    redactor = Redactor(store)
    with store.transaction():
        traces = Traces.among(store, person, ids)
        for id in (*spoken, *traces.going):
            if id in ids and store.get(id):
                redactor.erase(id)
        left = [record for id in ids for record in store.containing(traces.pattern, id, refs=True)]
        redactor.mask((e for e in left if not traces.spares(e)), traces.pattern, BLANK, refs=True)
    return bool(redactor.erased or redactor.rewritten)


def erase_superseded(store: Store, id: str) -> None:
    """Erase a turn or passage that its file no longer has.

    Its vault entries stay, since a secret may be kept nowhere else.
    """
    Redactor(store).spare_secrets({id})
    Redactor(store).erase(id)


def forget_listed(store: Store, record: Record, answers: Iterable[Record]) -> None:
    """Erase what a client deletes, with the turns and the metadata that only it needed.

    `answers` echo it, and go too unless they state a memory of their own.
    """
    redactor = Redactor(store)
    for answer in answers:
        if not any(map(is_listed, store.dependents(answer.id))):
            redactor.erase(answer.id)
    redactor.forget(record.id)
    for turn in store.get_all(told_in(record)):
        resting = [each for each in store.dependents(turn.id) if each.kind is not Kind.VAULT]
        if record.scope != WEARER_SCOPE and not resting:
            redactor.erase(turn.id)
        elif not any(turn.id in told_in(each) for each in resting if is_listed(each)):
            store.metadata.drop(turn.id)


def clear_scopes(store: Store, scopes: Iterable[Scope]) -> None:
    """Erase all that those agents hold. Nothing outside a scope rests on what is in it."""
    for id in ids_in_scopes(store.database, (scope.key for scope in scopes)):
        store.remove(id)


def _name(target: Target) -> str:
    return checked_text(target.person, "name", MAX_NAME_LENGTH).strip()


def _forget_all(store: Store, redactor: Redactor, target: Target) -> None:
    selection = Selection(
        conversation=target.conversation,
        since=target.since,
        until=target.until,
        outdated=True,
        events=False,
    )
    records = store.select(selection) if str(target.conversation).isascii() else []
    # A conversation that the cloud does not know may be a private one on a hub.
    if target.conversation is not None and not records and is_hub(store.database):
        raise NotFoundError(f"No conversation has the id {target.conversation!r}")
    if target.conversation is None:
        forget_times(store, redactor, target.since, target.until)
    _forget_what_stands_alone(store, redactor, records)
    # What derives from them follows; a fact that was also said at another time is made again.
    redactor.erase_all([record.id for record in records if not record.sources])


def _forget_what_stands_alone(store: Store, redactor: Redactor, records: list[Record]) -> None:
    """Erase those whose turns are only on another replica: no turn here takes them along."""
    for record in records:
        if record.sources and not any(store.has_known(source.id) for source in record.sources):
            redactor.forget(record.id)


def _forget_person(store: Store, redactor: Redactor, traces: Traces) -> None:
    """What they said, and every turn that names them or states a fact about them."""
    pattern, names = traces.pattern, traces.person.spellings
    _forget_what_stands_alone(store, redactor, store.get_all(traces.going))
    redactor.erase_all(traces.going)
    left = (e for e in store.containing(pattern, refs=True, names=names) if not traces.spares(e))
    redactor.mask(left, pattern, BLANK, refs=True)
    if annotated := store.metadata.mask(pattern, BLANK, traces.spares_metadata, names):
        redactor.rewritten += store.get_all(annotated)
        store.note_erased_words()


def _forget_names(store: Store, traces: Traces) -> None:
    """Take them out of the log of namings, and of the user's choices of who is who."""
    if forget_speakers(store.database, lambda name: _is_theirs(name, traces, store)):
        store.note_erased_words()
    if traces.choices:
        store.person_choices.revise(traces.choices, ())
    store.person_choices.keep_on_shorter_names()  # before a role is taken from it
    choices = store.person_choices
    if (choices.all() and choices.drop_name(traces.pattern)) or traces.choices:
        store.note_erased_words()


def _is_theirs(speaker: str, traces: Traces, store: Store) -> bool:
    """Call it once their turns are erased: whoever still speaks under the name is a namesake."""
    return bool(traces.pattern.search(speaker)) and not has_spoken(store, speaker)


def _cover_time(store: Store, target: Target) -> None:
    """Some of that time may still wait in the spool, or on a device that is out of range."""
    if store.intervals.kept:
        since, until = target.since or EPOCH, min(target.until or FOREVER, store.clock())
        store.intervals.add(IntervalKind.FORGOTTEN, Interval(max(since, EPOCH), until))


def _cover_spool(store: Store, traces: Traces) -> None:
    """Call it before their turns are erased, since their voice prints go with those."""
    if pending_erasures.may_wait(store):
        rows = VoicePrints(store.database).best_first()
        voice = [(vector, seconds) for who, vector, seconds in rows if who in traces.speakers]
        pending_erasures.add(
            store, traces.person.model_copy(update={"voice": voice[:_PRINTS_KEPT]})
        )

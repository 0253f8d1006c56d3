"""The hub's side of forgetting in the cloud. `forget_requests` is the cloud's side.

A cloud must not be able to destroy what only the hub has. So what a request matches is hidden,
in a hold, until the owner confirms or declines it on the hub.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from lapel.errors import InputError, NotFoundError
from lapel.privacy.names import name_facts
from lapel.privacy.redaction import BLANK, Redactor
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.store.mentions import MentionPart
from lapel.store.rows import micros, moment
from lapel.store.turns import has_late_arrival
from lapel.sync.base import label
from lapel.sync.forget_requests import META
from lapel.sync.messages import MAX_KNOWN_AS, ForgetRequest
from lapel.text.spans import Edit, edits_between
from lapel.types.kinds import Fact, Kind
from lapel.types.records import Author, Operation, Record, Role
from lapel.types.references import Reference
from lapel.write import forget
from lapel.write.forget import Erasure, Target
from lapel.write.person_traces import Asker, known_by, turns_behind

_ANSWERED = "answered forget request/"
"""Before a request's id, a checkpoint that says whether the cloud knows it was answered."""
_UNREPORTED, _REPORTED = 1, 2
_LOST_WORDS = Cause(Operation.UPDATE, "a fact in it was forgotten in the cloud", Author.USER)


class Blanks(BaseModel):
    """The spans in which a private turn repeats a forgotten fact.

    They are saved, since the fact will be gone by the time that the owner answers.
    """

    redactions: int
    spans: list[tuple[int, int]]


class Hold(BaseModel):
    request: ForgetRequest
    erases: set[str] = set()
    rewrites: dict[str, Blanks] = {}
    looked_through: int = 0
    """The last row that has been matched against the request."""
    taken_after: int = 0
    """The last row number when the request came. Later filing could not see the hidden records."""

    @property
    def ids(self) -> set[str]:
        return {*self.erases, *self.rewrites}


def waiting(store: Store) -> list[Hold]:
    """The holds that wait for the owner, oldest first."""
    found = map(Hold.model_validate_json, store.meta_by_prefix(META).values())
    return sorted(found, key=lambda hold: (hold.request.asked, hold.request.id))


def named(store: Store, id: str) -> Hold:
    if hold := next((each for each in waiting(store) if each.request.id == id), None):
        return hold
    raise NotFoundError(f"No request with the id {id!r} is waiting: see `lapel requests`")


def take(store: Store, requests: Iterable[ForgetRequest], just_sent: Collection[str]) -> None:
    """Open a hold for each new request. Call it outside any transaction.

    Call it before the reply's erasures are applied: they remove the facts that the requests match.
    """
    for request in requests:
        if store.checkpoints.get(_ANSWERED + request.id):
            store.checkpoints.set(_ANSWERED + request.id, _UNREPORTED)
        elif store.meta(META + request.id) is None:
            _take(store, request, just_sent)


def cover_late_arrivals(store: Store) -> None:
    """Add to each hold the records that were captured before its request, but stored after it.

    They may have been waiting in the spool. Call it outside any transaction.
    """
    for hold in waiting(store):
        late = has_late_arrival(store, hold.looked_through, hold.request.asked)
        if late and hold.request.what != "record":
            _match(store, hold)
            with store.transaction():
                if store.meta(META + hold.request.id):  # unless it was answered meanwhile
                    _save_and_hide(store, hold)


def holding(store: Store) -> tuple[str, ...]:
    """The ids of the waiting requests, to tell the cloud.

    Those for one record are left out: such a hold exists only if something private matched, which
    the cloud must not learn.
    """
    return tuple(hold.request.id for hold in waiting(store) if hold.request.what != "record")


def unreported_answers(store: Store) -> tuple[str, ...]:
    answers = store.checkpoints.under(_ANSWERED)
    return tuple(name.removeprefix(_ANSWERED) for name in answers if answers[name] == _UNREPORTED)


def note_reported(store: Store, ids: Iterable[str]) -> None:
    for id in ids:
        store.checkpoints.set(_ANSWERED + id, _REPORTED)


def confirm(store: Store, id: str, keep: tuple[str, ...], *, dry_run: bool) -> Erasure:
    """Erase what is held, and whatever forgetting the same thing on the hub would erase now."""
    with store.transaction(keep=not dry_run):
        hold = _release(store, id)
        with store.unhidden():
            if keep and hold.request.what != "person":
                raise InputError("Records can be kept only when a person is forgotten")
            kept = turns_behind(store, keep)
            hold.erases -= {*kept, *(each.id for each in store.dependents(*kept))}
            forgotten = _forget(store, hold.request, kept, dry_run=dry_run)
            redactor = _erase_held(store, hold)
            blanked = store.get_all(each.id for each in (*forgotten.blanked, *redactor.rewritten))
        return replace(forgotten, erased=[*forgotten.erased, *redactor.erased], blanked=blanked)


def decline(store: Store, id: str) -> None:
    """Show again what is held. What the cloud erased stays erased."""
    with store.transaction():
        hold = _release(store, id)
        for fact in store.get_all(hold.ids):
            if _may_be_superseded(store, fact, hold):
                _file_again(store, fact)


def for_ledger(store: Store) -> dict[str, str]:
    """The waiting holds as JSON, by id. They lack the person's name, since a ledger holds none."""
    return {
        hold.request.id: hold.model_copy(
            update={"request": hold.request.nameless, "looked_through": 0, "taken_after": 0}
        ).model_dump_json()
        for hold in waiting(store)
    }


def restore(store: Store, kept: Mapping[str, str]) -> None:
    """Hide again what was hidden after the backup."""
    for id, each in kept.items():
        hold = Hold.model_validate_json(each)
        if own := store.meta(META + id):  # which still has the name
            hold.request = Hold.model_validate_json(own).request
        _save_and_hide(store, hold)


def _take(store: Store, request: ForgetRequest, just_sent: Collection[str]) -> None:
    hold = Hold(request=_widened(store, request), taken_after=store.sketches.highest())
    matched = _match(store, hold)
    with store.transaction():
        if request.what == "record":
            # Answered at once, since a delay would tell the cloud that something matched.
            store.checkpoints.set(_ANSWERED + request.id, _UNREPORTED)
        if hold.ids or request.what != "record":
            _save_and_hide(store, hold)
        for record in matched:
            if record.id in just_sent and _cloud_would_have_erased(request, record):
                Redactor(store, spare_private=True).erase(record.id)


def _widened(store: Store, request: ForgetRequest) -> ForgetRequest:
    """With the names that only this hub knows to be the person's.

    The cloud's erasures are about to take the records that show it.
    """
    if request.what == "person" and request.subject:
        with suppress(NotFoundError), store.transaction(keep=False), store.unhidden():
            known = known_by(store, request.subject, _references(request))[:MAX_KNOWN_AS]
            pairs = tuple((label(name), label(role)) for name, role in known)
            return request.model_copy(update={"known_as": pairs})
    return request


def _references(request: ForgetRequest) -> tuple[Reference, ...]:
    given = (Reference(*each) for each in request.known_as)
    return tuple(each for each in given if each.words or (each.role.strip() and not each.name))


def _cloud_would_have_erased(request: ForgetRequest, record: Record) -> bool:
    """Whether the request covers a record that was on its way to the cloud when it was made.

    It looks only at what the cloud has of that record, so the answer reveals nothing private.
    """
    if not record.may_sync or record.sources or micros(record.at) > request.asked:
        return False
    words = f"{record.speaker}\n{record.text}".casefold()
    return request.what != "person" or str(request.subject).casefold() in words


def _match(store: Store, hold: Hold) -> list[Record]:
    """Add to the hold what the cloud has never had. Returns all that the request would erase."""
    hold.looked_through = store.sketches.highest()
    with store.transaction(keep=False):
        erasure = _forget(store, hold.request, dry_run=True)
    one_record = hold.request.what == "record"
    ids = [each.id for each in (*erasure.erased, *erasure.blanked)]
    before = {each.id: each for each in _unsynced(store, ids) if each.private or not one_record}
    hold.erases |= {each.id for each in erasure.erased if each.id in before}
    for after in erasure.blanked:
        if old := before.get(after.id):
            edits = edits_between(old.text, after.text) if one_record else []
            spans = [(edit.start, edit.end) for edit in edits]
            hold.rewrites[old.id] = Blanks(redactions=old.redactions, spans=spans)
    return erasure.erased


def _unsynced(store: Store, ids: Collection[str]) -> list[Record]:
    synced = store.outbox.known_among(ids)
    return [r for r in store.with_hidden.get_all(ids) if not (r.may_sync and r.id in synced)]


def _save_and_hide(store: Store, hold: Hold) -> None:
    store.set_meta(META + hold.request.id, hold.model_dump_json())
    # The wearer's names are never hidden, or a cloud could have the hub stop masking them.
    names = {fact.id for fact in name_facts(store)}
    store.hide(each.id for each in _unsynced(store, hold.ids - names))


def _release(store: Store, id: str) -> Hold:
    hold = named(store, id)
    store.drop_meta(META + id)
    store.note_erased_words()  # the person's name in the request
    if hold.request.what != "record":
        store.checkpoints.set(_ANSWERED + id, _UNREPORTED)
    shown = store.unhide(hold.ids.difference(*(other.ids for other in waiting(store))))
    # Their jobs were dropped, and the gate may have learned a name or a secret meanwhile.
    store.jobs.add((r.id for r in shown if r.kind is not Kind.VAULT), Stage.GATE)
    store.jobs.add(r.id for r in shown if not r.sources and r.kind not in (Kind.CORE, Kind.VAULT))
    return hold


def _may_be_superseded(store: Store, fact: Record, hold: Hold) -> bool:
    """Whether a fact that was filed meanwhile may repeat or replace it."""
    if not (isinstance(fact.fields, Fact) and fact.subject) or fact.outdated:
        return False
    alike = store.mentions.of(fact.subject, MentionPart.SUBJECT, fact.predicate)
    later = store.numbered(n for n in alike if n > hold.taken_after)
    return any(each.id not in hold.ids for each in later.values())


def _file_again(store: Store, fact: Record) -> None:
    """Have a fact filed again from its turns. With none left it stays, or it would be lost."""
    stating = (source.id for source in fact.sources if source.role is Role.STATES)
    for turn in store.get_all(stating):
        if not turn.sources:
            Redactor(store).unfile(turn.id)


def _forget(
    store: Store, request: ForgetRequest, keep: Iterable[str] = (), *, dry_run: bool
) -> Erasure:
    # The target may be gone, the request may have lost its name, or a cloud may send an invalid
    # one.
    with suppress(NotFoundError, InputError):
        return forget.forget(store, _target(request, keep), dry_run=dry_run)
    return Erasure([], [])


def _target(request: ForgetRequest, keep: Iterable[str]) -> Target:
    match request.what:
        case "record":
            return Target(id=request.subject)
        case "conversation":
            return Target(conversation=request.subject)
        case "person":
            keep, known_as = (*keep, *request.keep), _references(request)
            return Target(person=request.subject, keep=keep, asker=Asker.CLOUD, known_as=known_as)
    since, until = (None if t is None else moment(t) for t in (request.since, request.until))
    return Target(since=since, until=until)


def _erase_held(store: Store, hold: Hold) -> Redactor:
    redactor = Redactor(store)
    for listed in sorted(store.get_all(hold.erases), key=lambda each: bool(each.sources)):
        if record := store.get(listed.id):
            redactor.erase(record.id)
            # If it went only because it quoted a forgotten turn, its other turns give it again.
            sources = store.get_all(source.id for source in record.sources)
            store.jobs.add(s.id for s in sources if not s.sources and record.kind is not Kind.VAULT)
    for id, blanks in hold.rewrites.items():
        if blanks.spans and (record := store.get(id)):
            if record.redactions == blanks.redactions:
                edits = [Edit(start, end, BLANK) for start, end in blanks.spans]
                redactor.rewrite(record, edits, _LOST_WORDS)
            else:  # its words have moved, and the fact that would find them is gone
                redactor.erase(id)
    return redactor

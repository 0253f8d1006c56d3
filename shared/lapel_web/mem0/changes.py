"""Adding, updating and deleting."""

import json
from collections.abc import Sequence
from dataclasses import replace

from lapel.errors import InputError
from lapel.memory import Memory
from lapel.privacy.client_metadata import MetadataScreen, is_private
from lapel.privacy.drafts import checked_text
from lapel.privacy.redaction import Redactor
from lapel.reasoning.interface import Claim
from lapel.store import Selection, Store
from lapel.store.database import LISTED
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.sync.forget_requests import ask_hubs
from lapel.types.inputs import ASSISTANT
from lapel.types.kinds import Kind
from lapel.types.records import WEARER_SCOPE, Author, Operation, Record, Source, new_id
from lapel.types.scopes import WEARER, Scope
from lapel.write.add_result import Added, labels_masked
from lapel.write.forget import Target
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.verbatim import NOTE, file_remark
from lapel_web.logins import Account
from lapel_web.mem0.filters import Filter
from lapel_web.mem0.items import Item, is_listed, items_of, numbers_of, predecessors, told_in
from lapel_web.mem0.requests import AddRequest, UpdateRequest, capture_time
from lapel_web.mem0.search import echoes, passing
from lapel_web.views.forget_requests import CLOUD_NOTICE

_RETIMED = Cause(Operation.UPDATE, "its time was corrected", Author.USER)
_PRIVATE_METADATA = Cause(Operation.UPDATE, "its metadata is private")
_WEARERS_OWN = "That is the wearer's own memory: to erase much of it, use `lapel forget`"
_KEPT_PRIVATE = "Some of it is private: it stays on the hub, and this token does not see it."


def add(account: Account, call: AddRequest) -> Item:
    memory, scope, batch = account.memory, call.scope, new_id()
    if scope == WEARER and not call.infer:
        raise InputError("The wearer's turns are always read for facts: leave out `infer=False`")
    turns = call.turns(memory.zone)
    screen = MetadataScreen.of(memory, turns if call.metadata else ())
    metadata = screen.checked(call.metadata)
    if not call.keep_in_cloud:
        memory.check_for_cloud(turns, metadata, scope)
    if metadata:
        memory.make_room(len(json.dumps(metadata)) * len(turns))
    private = scope == WEARER and is_private(memory, metadata)

    def alongside(ids: Sequence[str | None]) -> None:
        new = [id for id in ids if id]
        for id in new:
            memory.store.annotations.keep(id, batch, metadata)
            if private:
                Redactor(memory.store).withdraw(id, _PRIVATE_METADATA)
        if not call.infer:
            _keep_verbatim(memory.store, new)

    added = memory.note(turns, scope=scope, alongside=alongside)
    hidden = not all(map(account.audience.sees, added.turns))
    reply = _secrets(added, screen)
    message = f"{reply['message']} {_KEPT_PRIVATE * hidden}".strip()
    return {"results": _events(account, added), **reply, "message": message or "Added."}


def update(account: Account, changes: Sequence[tuple[Record, UpdateRequest]]) -> list[Item]:
    """If the cloud needs consent for one of them, none is stored."""
    memory = account.memory
    for record, call in () if memory.has_vault else changes:
        if not call.keep_in_cloud:
            metadata = MetadataScreen.of(memory).checked(call.metadata or {})
            memory.check_edit_for_cloud(record, call.text, metadata)
    return [_update(account, record, call) for record, call in changes]


def _update(account: Account, record: Record, call: UpdateRequest) -> Item:
    memory, store = account.memory, account.memory.store
    if all(each is None for each in (call.text, call.metadata, call.timestamp)):
        raise InputError("Give `text`, `metadata` or `timestamp`")
    if call.timestamp is not None and record.scope == WEARER_SCOPE:
        raise InputError("The wearer's memories keep their capture time: leave out `timestamp`")
    at = None if call.timestamp is None else capture_time(call.timestamp, memory.zone)
    screen = MetadataScreen.of(memory)
    metadata = None if call.metadata is None else screen.checked(call.metadata)
    labels: tuple[str, ...] = ()
    if metadata:
        memory.make_room(len(json.dumps(metadata)))
    if call.text is not None:
        record = memory.edit(record.id, checked_text(call.text))
        labels = labels_masked([call.text], [record.text])
    private = record.scope == WEARER_SCOPE and is_private(memory, metadata or {})
    with store.transaction():
        for id in (*told_in(record), record.id) if private else ():
            Redactor(store).withdraw(id, _PRIVATE_METADATA)
        record = memory.get(record.id)
        if at:
            record = store.put(replace(record, at=at, valid_from=None), _RETIMED)
        if metadata is not None:
            store.annotations.keep(record.id, record.id, metadata)
    added = Added([], [], *((labels, ()) if memory.has_vault else ((), labels)))
    return {**items_of(memory, [record])[0], "text": record.text, **_secrets(added, screen)}


def delete(account: Account, records: Sequence[Record], *, linked: bool = False) -> None:
    with account.memory.store.transaction():
        _delete(account, records, linked=linked)
    _finish_erasing(account.memory)


def hub_notice(account: Account, deleted: Sequence[Record]) -> Item:
    reaches_a_hub = not account.memory.has_vault and any(each.may_sync for each in deleted)
    return {"notice": CLOUD_NOTICE} if reaches_a_hub else {}


def delete_all(account: Account, filter: Filter) -> None:
    memory = account.memory
    with memory.store.unhidden():
        scopes = filter.scopes(memory.store)
        if WEARER in scopes:
            raise InputError(_WEARERS_OWN)
        if filter.by_ids_alone:
            _clear(memory.store, scopes)
        else:
            selection = Selection(scope=tuple(scope.key for scope in scopes))
            numbers = numbers_of(memory, selection, findable=True)
            _delete(account, [record for _, record, _ in passing(memory, numbers, filter)])
    _finish_erasing(memory)


def delete_entity(memory: Memory, field: str, id: str) -> None:
    """Every agent's scope that has this `user_id`, `agent_id` or `run_id`."""
    with memory.store.unhidden():
        scopes = memory.store.agent_scopes()
        _clear(memory.store, [each for each in scopes if getattr(each, field) == id])
    _finish_erasing(memory)


def _delete(account: Account, records: Sequence[Record], *, linked: bool = False) -> None:
    """An agent's memory goes with those that it replaced, or they would hold again."""
    memory = account.memory
    for record in records:
        whole = linked or record.scope != WEARER_SCOPE
        older = predecessors(memory, record) if whole else []
        for each in (*account.audience.filter(older), record):
            if current := memory.store.get(each.id):
                _forget(memory, current)


def _clear(store: Store, scopes: Sequence[Scope]) -> None:
    """Nothing outside a scope rests on what is in it."""
    sql = f"SELECT id FROM records WHERE scope != '' AND scope {LISTED}"
    for id in store.database.column(sql, json.dumps([scope.key for scope in scopes])):
        store.remove(id)


def _keep_verbatim(store: Store, ids: list[str]) -> None:
    store.jobs.finish(ids, Stage.LOCAL)
    desk = RecordBuilder(store, store.get_all(ids), {}, Author.USER)
    for turn in desk.turns.values():
        file_remark(desk, Claim(turn.text, NOTE, (Source(turn.id, 0, len(turn.text)),)))


def _events(account: Account, added: Added) -> list[Item]:
    """What the turns added, changed and retired. A repeat does none of these."""
    memory, turns = account.memory, {turn.id for turn in added.turns}
    made = [each for each in added.derived if is_listed(each)]
    retired = memory.store.where(f"replaced_by {LISTED}", json.dumps([each.id for each in made]))
    events: dict[str, tuple[Record, Operation]] = {}
    for record in (*made, *retired):
        steps = [step.operation for step in memory.history(record.id) if step.source in turns]
        order = (Operation.DELETE, Operation.ADD, Operation.UPDATE)
        event = next((each for each in order if each in steps), None)
        if event and account.audience.sees(record):
            events[record.id] = record, event
    ordered = sorted(events.values(), key=lambda pair: pair[1] is Operation.DELETE)
    items = items_of(memory, [record for record, _ in ordered])
    return [{**item, "event": event} for item, (_, event) in zip(items, ordered, strict=True)]


def _secrets(added: Added, screen: MetadataScreen) -> Item:
    labels = ", ".join(dict.fromkeys(screen.dropped))
    in_metadata = f" Masked and dropped from the metadata: {labels}." if labels else ""
    return {
        "vaulted": list(added.vaulted),
        "dropped": [*added.dropped, *screen.dropped],
        "message": (added.notice + in_metadata).strip(),
    }


def _forget(memory: Memory, record: Record) -> None:
    """With it go the answers that echo it, and the turns and metadata that only it needed."""
    store, redactor, turns = memory.store, Redactor(memory.store), told_in(record)
    agents = record.scope != WEARER_SCOPE
    for other in store.get_all(store.annotations.batched_with(turns)):
        answers = agents and other.speaker == ASSISTANT and echoes(memory, other, record)
        if answers and not any(map(is_listed, store.dependents(other.id))):
            redactor.erase(other.id)
    if record.may_sync and not memory.has_vault:
        ask_hubs(store, Target(record.id))
    redactor.forget(record.id)
    for turn in store.get_all(turns):
        resting = [each for each in store.dependents(turn.id) if each.kind is not Kind.VAULT]
        listed = [each for each in resting if is_listed(each)]
        if agents and not resting:
            redactor.erase(turn.id)
        elif not any(turn.id in told_in(each) for each in listed):
            store.annotations.drop(turn.id)


def _finish_erasing(memory: Memory) -> None:
    memory.make_room(0)
    for hook in memory.after_erasing:
        hook()
    memory.catch_up()

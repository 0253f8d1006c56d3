"""Adding, updating and deleting."""

import json
from collections.abc import Sequence

from lapel.errors import InputError
from lapel.memory.agents import Added, labels_masked
from lapel.privacy.client_metadata import MetadataScreen
from lapel.privacy.drafts import checked_text
from lapel.types.records import WEARER_SCOPE, Record
from lapel.types.scopes import WEARER, Scope
from lapel_web.logins import Account
from lapel_web.mem0.filters import Filter
from lapel_web.mem0.items import Item, items_of
from lapel_web.mem0.requests import AddRequest, UpdateRequest, capture_time
from lapel_web.views.forget_requests import CLOUD_NOTICE

_KEPT_PRIVATE = "Some of it is private: it stays on the hub, and this token does not see it."


def add(account: Account, call: AddRequest) -> Item:
    memory, scope = account.memory, call.scope
    if scope == WEARER and not call.infer:
        raise InputError("The wearer's turns are always read for facts: leave out `infer=False`")
    turns = call.turns(memory.zone)
    screen = memory.agents.screen(turns if call.metadata else ())
    metadata = screen.checked(call.metadata)
    if not call.keep_in_cloud:
        memory.check_for_cloud(turns, metadata, scope)
    if metadata:
        memory.make_room(len(json.dumps(metadata)) * len(turns))
    alongside = memory.agents.annotating(metadata, scope, verbatim=not call.infer)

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
            metadata = memory.agents.screen().checked(call.metadata or {})
            memory.check_edit_for_cloud(record, call.text, metadata)
    return [_update(account, record, call) for record, call in changes]


def _update(account: Account, record: Record, call: UpdateRequest) -> Item:
    memory = account.memory
    if all(each is None for each in (call.text, call.metadata, call.timestamp)):
        raise InputError("Give `text`, `metadata` or `timestamp`")
    if call.timestamp is not None and record.scope == WEARER_SCOPE:
        raise InputError("The wearer's memories keep their capture time: leave out `timestamp`")
    at = None if call.timestamp is None else capture_time(call.timestamp, memory.zone)
    screen = memory.agents.screen()
    metadata = None if call.metadata is None else screen.checked(call.metadata)
    labels: tuple[str, ...] = ()
    if metadata:
        memory.make_room(len(json.dumps(metadata)))
    if call.text is not None:
        record = memory.edit(record.id, checked_text(call.text))
        labels = labels_masked([call.text], [record.text])
    record = memory.agents.amend(record, at, metadata)
    added = Added([], [], *((labels, ()) if memory.has_vault else ((), labels)))
    return {**items_of(memory, [record])[0], "text": record.text, **_secrets(added, screen)}


def hub_notice(account: Account, deleted: Sequence[Record]) -> Item:
    reaches_a_hub = not account.memory.has_vault and any(each.may_sync for each in deleted)
    return {"notice": CLOUD_NOTICE} if reaches_a_hub else {}


def delete_all(account: Account, filter: Filter) -> None:
    memory, matches = account.memory, None if filter.by_ids_alone else filter.matches
    memory.agents.delete_all(lambda: filter.scopes(memory), matches, account.audience)


def delete_entity(account: Account, field: str, id: str) -> None:
    """Delete the memories of each agent scope with this `user_id`, `agent_id` or `run_id`."""
    agents = account.memory.agents

    def chosen() -> list[Scope]:
        return [each for each in agents.scopes() if getattr(each, field) == id]

    agents.delete_all(chosen, None, account.audience)


def _events(account: Account, added: Added) -> list[Item]:
    events = [
        each for each in account.memory.agents.changes(added) if account.audience.sees(each[0])
    ]
    items = items_of(account.memory, [record for record, _ in events])
    return [{**item, "event": event} for item, (_, event) in zip(items, events, strict=True)]


def _secrets(added: Added, screen: MetadataScreen) -> Item:
    labels = ", ".join(dict.fromkeys(screen.dropped))
    in_metadata = f" Masked and dropped from the metadata: {labels}." if labels else ""
    return {
        "vaulted": list(added.vaulted),
        "dropped": [*added.dropped, *screen.dropped],
        "message": (added.notice + in_metadata).strip(),
    }

"""Records as Mem0 shows them: which count as memories, and in what form."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from lapel.errors import NotFoundError
from lapel.memory import Memory
from lapel.privacy.client_metadata import as_shown
from lapel.store import Selection
from lapel.store.database import LISTED
from lapel.store.metadata import Metadata
from lapel.store.rows import fields_adapter, moment
from lapel.types.inputs import ASSISTANT, ME
from lapel.types.kinds import EventType, Kind
from lapel.types.records import WEARER_SCOPE, Operation, Record, Role
from lapel.types.scopes import Scope
from lapel.write.managers.verbatim import ASIDE
from lapel_web.logins import Account

Item = dict[str, Any]

FIELDS = frozenset(
    """id memory hash metadata categories created_at updated_at user_id agent_id run_id actor_id
    role replaced_by score""".split()  # noqa: SIM905
)

_STATED = "kind IN ('core', 'semantic', 'procedural') OR event_type = 'commitment'"
_ASIDE = fields_adapter(Kind.SEMANTIC).dump_json(ASIDE, exclude_defaults=True).decode()
_ANSWERED = f"scope != '' AND event_type = 'utterance' AND speaker = '{ASSISTANT}'"


def is_listed(record: Record) -> bool:
    stated = record.kind in (Kind.CORE, Kind.SEMANTIC, Kind.PROCEDURAL)
    return (stated and record.fields != ASIDE) or record.event_type is EventType.COMMITMENT


def selection_of(account: Account, scopes: Sequence[Scope], latest_only: bool) -> Selection:
    """Clients are usually remote models, so private records need the token's opt-in."""
    keys = tuple(scope.key for scope in scopes)
    return Selection(scope=keys, private=account.private, outdated=not latest_only)


def numbers_of(memory: Memory, selection: Selection, *, findable: bool = False) -> list[int]:
    """The listed memories, newest first. A search may also find small talk and answers."""
    condition, parameters = selection.sql()
    sort = f"{_STATED} OR ({_ANSWERED})" if findable else f"({_STATED}) AND fields != '{_ASIDE}'"
    sql = f"SELECT n FROM records WHERE {condition} AND ({sort}) ORDER BY at DESC, n DESC"
    return memory.store.database.column(sql, *parameters)


def reachable(account: Account, id: str) -> Record:
    try:
        record = account.memory.get(id)
    except NotFoundError:
        record = None
    if record is None or record.kind is Kind.VAULT or not account.audience.sees(record):
        raise NotFoundError("No memory has that id")
    return record


def told_in(record: Record) -> list[str]:
    """The ids of the turns that say it, or its own if it is one."""
    return [s.id for s in record.sources if s.role is not Role.EXPLAINS] or [record.id]


def predecessors(memory: Memory, record: Record) -> list[Record]:
    """The facts that it replaced, and those that they had, oldest first."""
    found = {record.id: record}
    newer = [record.id]
    while older := memory.store.where(f"replaced_by {LISTED}", json.dumps(newer)):
        newer = [each.id for each in older if each.id not in found]
        found |= {each.id: each for each in older}
    del found[record.id]
    return sorted(found.values(), key=lambda each: each.valid_until or each.at)


def items_of(memory: Memory, records: Sequence[Record]) -> list[Item]:
    changed: dict[str, int] = dict(
        memory.store.database.rows(
            "SELECT id, max(history.at) FROM records JOIN history USING (n) "
            f"WHERE id {LISTED} AND operation IN ('UPDATE', 'DELETE') GROUP BY id",
            json.dumps([record.id for record in records]),
        )
    )
    return [
        _item(record, metadata, changed.get(record.id))
        for record, metadata in zip(records, _metadata(memory, records), strict=True)
    ]


def history_of(account: Account, record: Record) -> list[Item]:
    """A change of mind reads as an update, though the fact that it replaced has another id."""
    memory, steps, before = account.memory, list[Item](), None
    older = account.audience.filter(predecessors(memory, record))
    for each in (*older, record):
        for step in memory.history(each.id):
            retires = step.operation is Operation.DELETE
            if (each is not record) if retires else step.text == before:
                continue
            event = step.operation if retires else Operation.UPDATE if steps else Operation.ADD
            after = None if retires else step.text
            steps.append(
                {
                    "id": f"{record.id}-{len(steps)}",
                    "memory_id": record.id,
                    "old_memory": before,
                    "new_memory": after,
                    "event": event,
                    "reason": step.reason,
                    "created_at": step.at.isoformat(),
                    "updated_at": step.at.isoformat(),
                    **asdict(Scope.keyed(record.scope)),
                }
            )
            before = after
    return steps


def _item(record: Record, metadata: Metadata, changed: int | None) -> Item:
    updated = record.at if changed is None else moment(changed).astimezone(record.at.tzinfo)
    return {
        "id": record.id,
        "memory": record.text,
        "hash": hashlib.md5(record.text.encode(), usedforsecurity=False).hexdigest(),
        "metadata": metadata,
        "categories": [],
        "created_at": record.at.isoformat(),
        "updated_at": updated.isoformat(),
        **asdict(Scope.keyed(record.scope)),
        "actor_id": None if record.speaker in (ME, ASSISTANT) else record.speaker,
        "role": ASSISTANT if record.speaker == ASSISTANT else "user",
        "replaced_by": record.replaced_by if record.scope != WEARER_SCOPE else None,
    }


def _metadata(memory: Memory, records: Sequence[Record]) -> list[Metadata]:
    """A memory has its turns' metadata, the later over the earlier, until it gets its own."""
    ids = {id for record in records for id in (record.id, *told_in(record))}
    kept = as_shown(memory, memory.store.annotations.of(ids))
    return [
        kept[record.id]
        if record.id in kept
        else {key: value for id in told_in(record) for key, value in kept.get(id, {}).items()}
        for record in records
    ]

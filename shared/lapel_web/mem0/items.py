"""Records in the form in which Mem0 shows them."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from lapel.errors import NotFoundError
from lapel.memory import Memory, Selection
from lapel.memory.agents import AgentMemory
from lapel.types.inputs import ASSISTANT, ME
from lapel.types.kinds import Kind
from lapel.types.records import WEARER_SCOPE, Operation, Record
from lapel.types.scopes import Scope
from lapel_web.logins import Account

Item = dict[str, Any]

FIELDS = frozenset(
    """id memory hash metadata categories created_at updated_at user_id agent_id run_id actor_id
    role replaced_by score""".split()  # noqa: SIM905
)


def selection_of(account: Account, scopes: Sequence[Scope], latest_only: bool) -> Selection:
    """What to read. Private records need the token's opt-in: clients are usually remote models."""
    keys = tuple(scope.key for scope in scopes)
    return Selection(scope=keys, private=account.private, outdated=not latest_only)


def visible_record(account: Account, id: str) -> Record:
    try:
        record = account.memory.get(id)
    except NotFoundError:
        record = None
    if record is None or record.kind is Kind.VAULT or not account.audience.sees(record):
        raise NotFoundError("No memory has that id")
    return record


def items_of(memory: Memory, records: Sequence[Record]) -> list[Item]:
    return list(map(item_of, memory.agents.describe(records)))


def history_of(account: Account, record: Record) -> list[Item]:
    """Mem0's history of a record. It includes the facts that it replaced, as earlier updates."""
    memory, steps, before = account.memory, list[Item](), None
    older = account.audience.filter(memory.agents.predecessors(record))
    account.note_read(older)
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


def scopes_by_entity(memory: Memory) -> dict[tuple[str, str], list[Scope]]:
    """The agents' scopes, under each of their ids, such as `("user_id", "ana")`."""
    found: dict[tuple[str, str], list[Scope]] = {}
    for scope in memory.agents.scopes():
        for field, id in asdict(scope).items():
            if id:
                found.setdefault((field, id), []).append(scope)
    return found


def entity_of(account: Account, field: str, id: str, scopes: Sequence[Scope]) -> Item:
    """A user, an agent or a run. Its times are null if it has only small talk."""
    agents, selection = account.memory.agents, selection_of(account, scopes, latest_only=True)
    count, newest = agents.page(selection, None, 0, 1)
    oldest = agents.page(selection, None, count - 1, 1)[1] if count > 1 else newest
    return {
        "id": id,
        "name": id,
        "type": field.removesuffix("_id"),
        "owner": account.name,
        "total_memories": count,
        "created_at": oldest[0].record.at.isoformat() if oldest else None,
        "updated_at": newest[0].updated.isoformat() if newest else None,
    }


def item_of(each: AgentMemory) -> Item:
    record = each.record
    return {
        "id": record.id,
        "memory": record.text,
        "hash": hashlib.md5(record.text.encode(), usedforsecurity=False).hexdigest(),
        "metadata": each.metadata,
        "categories": [],
        "created_at": record.at.isoformat(),
        "updated_at": each.updated.isoformat(),
        **asdict(Scope.keyed(record.scope)),
        "actor_id": None if record.speaker in (ME, ASSISTANT) else record.speaker,
        "role": ASSISTANT if record.speaker == ASSISTANT else "user",
        "replaced_by": record.replaced_by if record.scope != WEARER_SCOPE else None,
    }

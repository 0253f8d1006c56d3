"""Mem0's filters: which scopes to look in, and which of their memories count."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from lapel import Memory
from lapel.errors import InputError
from lapel.memory.agents import AgentMemory
from lapel.types.inputs import ME
from lapel.types.scopes import WEARER, Scope
from lapel_web.mem0.auth import quotable, unsupported
from lapel_web.mem0.items import item_of

IDS = ("user_id", "agent_id", "run_id")

_TIMES = ("created_at", "updated_at")
_JOINS = ("AND", "OR", "NOT")
_ANY = "*"
_DEEPEST = 10
_DATE_LENGTH = len("2026-03-14")
_ORDERINGS = ("gt", "gte", "lt", "lte")
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "in": lambda value, wanted: value in wanted,
    "nin": lambda value, wanted: value not in wanted,
    "contains": lambda value, wanted: wanted in value,
    "icontains": lambda value, wanted: isinstance(value, str) and wanted.lower() in value.lower(),
}


@dataclass(frozen=True, slots=True)
class _Condition:
    field: str
    operator: str
    wanted: Any
    key: str | None = None
    """Within the metadata."""

    def holds(self, item: Mapping[str, Any]) -> bool | None:
        """Whether the item passes. None if `item` is partial and lacks the field."""
        if self.field not in item:
            return None
        value = item[self.field] if self.key is None else item[self.field].get(self.key)
        if self.field in _TIMES:
            value = datetime.fromisoformat(value)
        if self.wanted == _ANY and self.operator == "eq":
            return value is not None
        try:
            return _OPERATORS[self.operator](value, self.wanted)
        except TypeError:  # metadata that is missing, or of another type
            return False

    def conditions(self) -> Iterator["_Condition"]:
        yield self


@dataclass(frozen=True, slots=True)
class Filter:
    join: str
    parts: tuple["Filter | _Condition", ...]

    @classmethod
    def read(cls, *given: Mapping[str, Any]) -> "Filter":
        """Parse filters that must all hold. At least one must name an id."""
        filter = cls("AND", tuple(_read(each, 0) for each in given if each))
        if not any(condition.field in IDS for condition in filter.conditions()):
            raise InputError("Name a `user_id`, an `agent_id` or a `run_id` in `filters`")
        return filter

    def holds(self, item: Mapping[str, Any]) -> bool | None:
        verdicts = {part.holds(item) for part in self.parts}
        decisive = self.join != "AND"
        if decisive in verdicts:
            return self.join == "OR"
        return None if None in verdicts else self.join != "OR"

    def matches(self, each: AgentMemory) -> bool | None:
        return self.holds(item_of(each))

    def conditions(self) -> Iterator[_Condition]:
        for part in self.parts:
            yield from part.conditions()

    @property
    def by_ids_alone(self) -> bool:
        return all(condition.field in IDS for condition in self.conditions())

    def scopes(self, memory: Memory) -> list[Scope]:
        """The scopes that may match. The wearer's counts only if named, never by a wildcard."""
        named = any(
            condition.field == "user_id"
            and (
                condition.wanted == ME
                if condition.operator == "eq"
                else condition.operator == "in" and ME in condition.wanted
            )
            for condition in self.conditions()
        )
        known = [*memory.agents.scopes(self._only_user()), *[WEARER] * named]
        return [scope for scope in known if self.holds(asdict(scope)) is not False]

    def _only_user(self) -> str | None:
        """The `user_id` that every match must have, if any. Only its scopes need to be listed."""
        for part in self.parts if self.join == "AND" else ():
            if isinstance(part, Filter):
                if user := part._only_user():
                    return user
            elif (part.field, part.operator) == ("user_id", "eq") and part.wanted != _ANY:
                return str(part.wanted)
        return None


def _read(given: object, depth: int) -> Filter:
    if not isinstance(given, Mapping) or not given or depth > _DEEPEST:
        raise InputError(f"A filter must be an object with a field, at most {_DEEPEST} deep")
    parts: list[Filter | _Condition] = []
    for name, value in given.items():
        if name in _JOINS:
            listed = value if isinstance(value, list) and value else [value]
            parts.append(Filter(name, tuple(_read(each, depth + 1) for each in listed)))
        elif name == "metadata":
            if not isinstance(value, Mapping) or not value:
                raise InputError('Filter on metadata as {"metadata": {"key": "value"}}')
            parts += [
                condition
                for key, each in value.items()
                for condition in _conditions(name, each, key)
            ]
        elif name == "memory_ids":
            parts += _conditions("id", value)
        elif name in (*IDS, *_TIMES):
            parts += _conditions(name, value)
        else:
            raise InputError(
                f"Lapel does not support the filter `{quotable(name)}`: use "
                f"{', '.join((*IDS, *_TIMES))}, memory_ids or metadata"
            )
    return Filter("AND", tuple(parts))


def _conditions(field: str, given: object, key: str | None = None) -> list[_Condition]:
    if not (isinstance(given, Mapping) and given):
        given = {"in" if isinstance(given, list) and key is None else "eq": given}
    return [_condition(field, name, wanted, key) for name, wanted in given.items()]


def _condition(field: str, name: str, wanted: Any, key: str | None) -> _Condition:
    if name not in _OPERATORS or (field in _TIMES and name not in _ORDERINGS):
        raise unsupported("operator", f"{name} on {field}")
    if name in ("in", "nin") and not isinstance(wanted, list):
        raise InputError(f"`{name}` takes a list")
    listed = wanted if name in ("in", "nin") else [wanted]
    if (key is None or name == "icontains") and not all(isinstance(s, str) and s for s in listed):
        raise InputError(f"Compare `{field}` with text that is not empty")
    return _Condition(field, name, _time(wanted, name) if field in _TIMES else wanted, key)


def _time(given: str, comparison: str) -> datetime:
    """Parse the operand of a comparison. A bare date is the whole of that day, in UTC."""
    try:
        at = datetime.fromisoformat(given)
        if len(given) <= _DATE_LENGTH and comparison in ("gt", "lte"):
            at += timedelta(days=1, microseconds=-1)
    except (ValueError, OverflowError):
        raise InputError("Write a time in ISO 8601, such as 2026-03-14") from None
    return at if at.tzinfo else at.replace(tzinfo=UTC)

"""`memory.to_dos`: the wearer's to-do list, by due date."""

from dataclasses import dataclass
from datetime import date, datetime

from lapel.store.selection import Selection
from lapel.store.store import Store
from lapel.types.inputs import ME
from lapel.types.records import Record

# The stored JSON of a to-do's fields opens with its due date, if it has one.
_DATED = '{"event_type":"commitment","due":"'
_DUE = (
    f"CASE WHEN substr(fields, 1, {len(_DATED)}) = '{_DATED}' "
    f"THEN substr(fields, {len(_DATED) + 1}, 10) END"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class ToDoFilter:
    done: bool = False
    mine: bool | None = None
    """True for the wearer's own, and False for everybody else's."""
    due_from: date | None = None
    due_to: date | None = None
    """Both ends are included. With either, those without a date are left out."""
    made_until: datetime | None = None

    def sql(self) -> tuple[str, list[object]]:
        condition, parameters = Selection(done=self.done, until=self.made_until).sql()
        if self.mine is not None:
            owned, values = Selection(owner=ME).sql()
            condition += f" AND {'' if self.mine else 'NOT '}({owned})"
            parameters += values
        for comparison, day in ((">=", self.due_from), ("<=", self.due_to)):
            if day:
                condition += f" AND {_DUE} {comparison} ?"
                parameters.append(day.isoformat())
        return condition, parameters


class ToDos:
    def __init__(self, store: Store) -> None:
        self._store = store

    def count(self, which: ToDoFilter) -> int:
        condition, parameters = which.sql()
        sql = f"SELECT count(*) FROM records WHERE {condition}"
        return int(self._store.database.value(sql, *parameters))

    def listed(self, which: ToDoFilter, limit: int, start: int = 0) -> list[Record]:
        """Open ones go by due date, and then newest first. Those that are done go newest first."""
        condition, parameters = which.sql()
        by_due = "" if which.done else f"{_DUE} NULLS LAST, "
        numbers = self._store.database.column(
            f"SELECT n FROM records WHERE {condition} "
            f"ORDER BY {by_due}at DESC, n DESC LIMIT ? OFFSET ?",
            *(*parameters, limit, start),
        )
        found = self._store.numbered(numbers)
        return [found[n] for n in numbers if n in found]


def list_order(to_do: Record) -> tuple[date, float]:
    """The order of `ToDos.listed` for open ones, as a sort key."""
    return to_do.due or date.max, -to_do.at.timestamp()

"""Which accounts a process should look at. It only saves effort: the queues are in the replicas."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from lapel_cloud.directory import Directory

_SWEEP = timedelta(hours=1)
"""For changes that no sync announces, such as those made on the dashboard."""
_FIRST_RETRY = timedelta(seconds=5)
_MOST_DOUBLINGS = 7


@dataclass(slots=True)
class _Visit:
    syncs: object
    due: datetime
    failures: int = 0


class Agenda:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._visits: dict[str, _Visit] = {}

    def due(self, now: datetime) -> list[str]:
        """Those that have synced since their last visit, or asked for another. It is one query."""
        rows = self._directory.database.rows(
            "SELECT accounts.id, sum(last_sync) FROM accounts "
            "LEFT JOIN hubs ON hubs.account = accounts.id GROUP BY accounts.id"
        )
        known = self._visits
        self._visits = {id: known.get(id) or _Visit(None, now + _SWEEP) for id, _ in rows}
        for id, syncs in rows:
            visit = self._visits[id]
            if syncs != visit.syncs and not visit.failures:
                visit.syncs, visit.due = syncs, now
        return [id for id, visit in self._visits.items() if not now < visit.due <= now + _SWEEP]

    def visited(self, id: str, now: datetime, again_in: timedelta | None) -> None:
        visit = self._visits[id]
        visit.due, visit.failures = now + (_SWEEP if again_in is None else again_in), 0

    def failed(self, id: str, now: datetime) -> None:
        visit = self._visits[id]
        visit.due = now + _FIRST_RETRY * 2 ** min(visit.failures, _MOST_DOUBLINGS)
        visit.failures += 1

"""Visits the accounts that are due, a step for each, so that a long queue holds up no other."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from httpx import BaseTransport

from lapel import LapelError, Memory
from lapel.maintenance.refinement import steps
from lapel.maintenance.refinement.steps import AT_ONCE, RefinementStatus
from lapel.memory import system_clock
from lapel.reasoning.llm.client import Llm
from lapel_cloud.accounts.directory import Directory

_SWEEP = timedelta(hours=1)
"""For changes that no sync announces, such as those made on the dashboard."""
_FIRST_RETRY = timedelta(seconds=5)
_MOST_DOUBLINGS = 7


@dataclass(slots=True)
class _Visit:
    syncs: object
    due: datetime
    failures: int = 0


class DueAccounts:
    """Which accounts a process should visit. It only saves effort: the replicas hold the queues."""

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


_log = logging.getLogger(__name__)

Step = Callable[[Memory], timedelta | None]
"""Does a little, and says how soon there will be more to do, if there will."""

_PAUSE_SECONDS = 1.0
_PAUSE_AFTER_FAILING = 5.0


def refine(
    directory: Directory, stop: threading.Event, transport: BaseTransport | None = None
) -> None:
    """Until `stop` is set. Any number of processes may do this at once."""
    if directory.settings.llm.url:
        # On a thread of its own that nobody joins, since a model may take minutes to answer.
        reading = partial(_keep_rereading, directory, stop, transport)
        threading.Thread(target=reading, name="rereading", daemon=True).start()
    talk = partial(_go_round, directory, steps.CONSOLIDATE, steps.consolidate, stop)
    threading.Thread(target=talk, name="consolidating", daemon=True).start()
    step = partial(steps.reconcile, llm_follows=bool(directory.settings.llm.url))
    _go_round(directory, steps.RECONCILE, step, stop)


def refine_now(directory: Directory, id: str, transport: BaseTransport | None = None) -> None:
    """Do all that waits in one account, and try again what has failed."""
    memory, llm_follows = directory.account(id).memory, bool(directory.settings.llm.url)
    reconcile = partial(steps.reconcile, llm_follows=llm_follows)
    if memory.filing.talk_backlog().waiting:
        memory.consolidate()
    _exhaust(memory, reconcile)
    if llm_follows:
        steps.retry_now(memory)
        with closing(_llm(directory, transport)) as llm:
            _exhaust(memory, partial(steps.reread, llm=llm))
        _exhaust(memory, reconcile)


def refinement_status(directory: Directory, id: str) -> RefinementStatus:
    return steps.status(directory.account(id).memory, has_llm=bool(directory.settings.llm.url))


def _llm(directory: Directory, transport: BaseTransport | None) -> Llm:
    return Llm(directory.settings.llm, os.environ.get("LAPEL_LLM_API_KEY"), transport)


def _keep_rereading(
    directory: Directory, stop: threading.Event, transport: BaseTransport | None
) -> None:
    with closing(_llm(directory, transport)) as llm:
        _go_round(directory, steps.REREAD, partial(steps.reread, llm=llm), stop)


def _exhaust(memory: Memory, step: Step) -> None:
    while step(memory) == AT_ONCE:
        pass


def _go_round(directory: Directory, task: str, step: Step, stop: threading.Event) -> None:
    accounts, pause = DueAccounts(directory), 0.0
    while not stop.wait(pause):
        try:
            due = accounts.due(system_clock())
        except LapelError as error:
            _log.warning("Refinement cannot read the accounts: %s", error)
            pause = _PAUSE_AFTER_FAILING
            continue
        pause = _PAUSE_SECONDS
        for id in due:
            if stop.is_set():
                return
            try:
                again_in = _visit(directory, id, task, step)
            except Exception as error:  # noqa: BLE001  (one account must not stop the others)
                if not stop.is_set():
                    _note_failure(directory, id, task, error)
                accounts.failed(id, system_clock())
            else:
                accounts.visited(id, system_clock(), again_in)
                pause = 0.0 if again_in == AT_ONCE else pause


def _visit(directory: Directory, id: str, task: str, step: Step) -> timedelta | None:
    memory = directory.account(id).memory
    again_in = step(memory)
    steps.note_error(memory, task, None)
    return again_in


def _note_failure(directory: Directory, id: str, task: str, error: Exception) -> None:
    # Only our own messages are known to quote no memory.
    reason = str(error) if isinstance(error, LapelError) else type(error).__name__
    _log.warning("Refining account %s failed, and will be tried again: %s", id, reason)
    with suppress(LapelError):  # the replica itself may be what failed
        steps.note_error(directory.account(id).memory, task, reason)

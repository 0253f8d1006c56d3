"""Refinement's steps. Each does a small batch, and returns the delay until its next, if any."""

from dataclasses import dataclass
from datetime import timedelta

from lapel.maintenance.refinement import llm_pass
from lapel.maintenance.refinement.reconcile import TASK, reconcile_next
from lapel.maintenance.refinement.tasks import Task
from lapel.memory import Memory
from lapel.reasoning.llm.client import Llm
from lapel.store.jobs import Stage
from lapel.store.refinement import has_jobs, merge_count

RECONCILE, REREAD, CONSOLIDATE = TASK, llm_pass.TASK, "consolidate"
"""The names of the tasks."""
AT_ONCE = timedelta()

_RETRIES_LOOKED_AT = timedelta(seconds=30)


@dataclass(frozen=True, slots=True)
class RefinementStatus:
    changes: int
    """How many changes wait to be compared."""
    turns: int
    """How many turns wait for the LLM, if there is one."""
    failing: int
    """The turns that it has failed to read."""
    merged: int
    error: str | None


def reconcile(memory: Memory, llm_follows: bool) -> timedelta | None:
    return AT_ONCE if reconcile_next(memory.store, llm_follows=llm_follows) else None


def reread(memory: Memory, llm: Llm) -> timedelta | None:
    store = memory.store
    # Merging goes first, so that the model sees no duplicates and its own results are merged too.
    if reconcile_next(store, llm_follows=True) or llm_pass.reread_next(store, llm):
        return AT_ONCE
    return _RETRIES_LOOKED_AT if any(has_jobs(store, each) for each in llm_pass.STAGES) else None


def consolidate(memory: Memory) -> timedelta | None:
    """Only talk that was added in the cloud waits here. The hubs consolidate their own."""
    if memory.store.jobs.due(Stage.LOCAL, memory.now(), 1, own=True):
        memory.catch_up()
    if not memory.filing.talk_backlog().waiting:
        return None
    with Task(memory.store, CONSOLIDATE).lease() as held:
        return AT_ONCE if held and memory.filing.consolidate_next() else _RETRIES_LOOKED_AT


def retry_now(memory: Memory) -> None:
    """Make every turn due that the LLM has yet to read, or has failed to."""
    while llm_pass.queue_next(memory.store):
        pass
    memory.store.jobs.hasten()


def note_error(memory: Memory, task: str, error: str | None) -> None:
    """With None, it clears the last one."""
    progress = Task(memory.store, task)
    if error is not None or progress.error:
        progress.note_error(error)


def status(memory: Memory, *, has_llm: bool) -> RefinementStatus:
    store = memory.store
    reconciling, rereading = Task(store, RECONCILE), Task(store, REREAD)
    backlog = store.jobs.backlog()
    return RefinementStatus(
        changes=reconciling.waiting,
        turns=rereading.unread_turns() if has_llm else 0,
        failing=backlog.failing if has_llm else 0,
        merged=merge_count(store),
        error=reconciling.error
        or store.jobs.talk_backlog().error
        or ((rereading.error or backlog.error) if has_llm else None),
    )

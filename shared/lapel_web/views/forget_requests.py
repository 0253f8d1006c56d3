"""What was forgotten in the cloud and waits for the owner on a hub, as either side shows it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from lapel.memory import Memory, moment
from lapel.sync import forget_requests
from lapel.sync.messages import ForgetRequest

State = Literal["undelivered", "waiting", "answered"]

CLOUD_NOTICE = (
    "Private records and vault entries are only on your hub. It hides those that match at its "
    "next sync, and erases them when you confirm there: in its dashboard, or with `lapel requests`."
)


@dataclass(frozen=True, slots=True)
class Progress:
    request: ForgetRequest
    state: State
    asked: datetime
    answered: datetime | None = None


def progress(memory: Memory) -> list[Progress]:
    """Oldest first. The cloud never learns whether a hub asks its owner about a single record."""
    if memory.has_vault:
        return [
            _progress(memory, h.request, "waiting", None) for h in memory.forget_requests.waiting()
        ]
    return [
        _progress(memory, each.request.nameless, _state(each), each.answered)
        for each in memory.forget_requests.asked()
        if each.request.what != "record"
    ]


def count_waiting(memory: Memory) -> int:
    """An account that has never had a hub has nothing to wait for."""
    count = sum(each.state != "answered" for each in progress(memory))
    return count if count and (memory.has_vault or memory.forget_requests.has_hubs()) else 0


def _state(asked: forget_requests.Asked) -> State:
    if asked.answered:
        return "answered"
    return "waiting" if asked.delivered_to - asked.answered_by else "undelivered"


def _progress(
    memory: Memory, request: ForgetRequest, state: State, answered: int | None
) -> Progress:
    zone = memory.zone
    when = moment(answered).astimezone(zone) if answered else None
    return Progress(request, state, moment(request.asked).astimezone(zone), when)

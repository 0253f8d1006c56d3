"""What was forgotten in the cloud and waits for the owner on a hub, as either side shows it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from lapel.memory import Memory, moment
from lapel.sync import forget_requests
from lapel.sync.messages import ForgetRequest

RequestState = Literal["undelivered", "waiting", "answered"]

CLOUD_NOTICE = (
    "Private records and vault entries are only on your hub. It hides those that match at its "
    "next sync, and erases them when you confirm there: in its dashboard, or with `lapel requests`."
)


@dataclass(frozen=True, slots=True)
class RequestStatus:
    request: ForgetRequest
    state: RequestState
    asked: datetime
    answered: datetime | None = None


def request_statuses(memory: Memory) -> list[RequestStatus]:
    """The forget requests, oldest first: on a hub, only those that wait.

    The cloud leaves out those for a single record, since it never learns whether a hub asks its
    owner about one.
    """
    if memory.has_vault:
        return [
            _status(memory, h.request, "waiting", None) for h in memory.forget_requests.waiting()
        ]
    return [
        _status(memory, each.request.nameless, _state(each), each.answered)
        for each in memory.forget_requests.asked()
        if each.request.what != "record"
    ]


def count_waiting(memory: Memory) -> int:
    """How many requests are unanswered. Zero for a cloud account that has never had a hub."""
    count = sum(each.state != "answered" for each in request_statuses(memory))
    return count if count and (memory.has_vault or memory.forget_requests.has_hubs()) else 0


def _state(asked: forget_requests.Asked) -> RequestState:
    if asked.answered:
        return "answered"
    return "waiting" if asked.delivered_to - asked.answered_by else "undelivered"


def _status(
    memory: Memory, request: ForgetRequest, state: RequestState, answered: int | None
) -> RequestStatus:
    zone = memory.zone
    when = moment(answered).astimezone(zone) if answered else None
    return RequestStatus(request, state, moment(request.asked).astimezone(zone), when)

"""Prometheus metrics: counts, sizes and times, and nothing from a memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response

from lapel_cloud.accounts.directory import Directory
from lapel_cloud.mqtt.worker import SyncWorker
from lapel_web.logins import token_holder

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


@dataclass(frozen=True, slots=True)
class _Metric:
    name: str
    type: Literal["counter", "gauge"]
    help: str
    samples: Iterable[tuple[Mapping[str, str], float]]

    def lines(self) -> Iterator[str]:
        yield f"# HELP {self.name} {self.help}\n"
        yield f"# TYPE {self.name} {self.type}\n"
        for labels, value in self.samples:
            pairs = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in labels.items())
            yield f"{self.name}{{{pairs}}} {value}\n" if pairs else f"{self.name} {value}\n"


def metrics_router(
    directory: Directory, worker: SyncWorker | None, ready: Callable[[], bool], *, accounts: bool
) -> APIRouter:
    """Without `accounts` it tells only of this process, so that workers do not all repeat them."""
    router = APIRouter()

    @router.get("/metrics")
    def metrics(request: Request) -> Response:
        # They tell of every account, so no account's token will do.
        token_holder(request, lambda secret: directory.tokens.opens_metrics(secret) or None)
        every = (
            _Metric("lapel_ready", "gauge", "Whether /healthz is 200.", [({}, int(ready()))]),
            *(_of_worker(worker) if worker else ()),
            *(_of_accounts(directory) if accounts else ()),
        )
        text = "".join(line for metric in every for line in metric.lines())
        return Response(text, media_type=_TEXT_FORMAT)

    return router


def _of_worker(worker: SyncWorker) -> Iterator[_Metric]:
    outcomes = [({"outcome": each.value}, count) for each, count in worker.outcomes.items()]
    yield _Metric("lapel_batches_total", "counter", "Batches since the start.", outcomes)
    busy = worker.busy_seconds
    yield _Metric("lapel_batch_seconds_total", "counter", "Time spent on batches.", [({}, busy)])


def _of_accounts(directory: Directory) -> Iterator[_Metric]:
    names = directory.names()
    sizes = [({"account": name}, directory.size(id)) for id, name in names.items()]
    yield _Metric("lapel_account_bytes", "gauge", "The replica's size on disk.", sizes)
    hubs = [
        ({"account": name, "hub": hub.channel.hub}, hub)
        for id, name in names.items()
        for hub in directory.hubs.of(id)
    ]
    synced = [(labels, hub.last_sync.timestamp() if hub.last_sync else 0) for labels, hub in hubs]
    yield _Metric("lapel_hub_last_sync_timestamp_seconds", "gauge", "0 if never.", synced)
    rejected = [(labels, hub.rejected) for labels, hub in hubs]
    yield _Metric("lapel_hub_rejected_batches_total", "counter", "Since pairing.", rejected)

"""Prometheus metrics: counts, sizes and times, and nothing from a memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from lapel_cloud.accounts.directory import Directory
from lapel_cloud.backups.state import load_state
from lapel_cloud.mqtt.worker import SyncWorker
from lapel_web.logins import token_holder


@dataclass(frozen=True, slots=True)
class _Collector:
    ready: Callable[[], bool]
    worker: SyncWorker | None
    directory: Directory | None

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("lapel_ready", "Whether /healthz is 200.", int(self.ready()))
        if self.worker:
            yield from _of_worker(self.worker)
        if self.directory:
            yield from _of_accounts(self.directory)
            yield from _of_backups(self.directory)


def metrics_router(
    directory: Directory, worker: SyncWorker | None, ready: Callable[[], bool], *, accounts: bool
) -> APIRouter:
    """`/metrics`. Workers pass `accounts=False`, so that each reports only its own figures."""
    router = APIRouter()
    collector = _Collector(ready, worker, directory if accounts else None)

    @router.get("/metrics")
    def metrics(request: Request) -> Response:
        # The metrics cover every account, so they need a token of their own.
        token_holder(request, lambda secret: directory.tokens.opens_metrics(secret) or None)
        return Response(generate_latest(collector), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router


def _of_worker(worker: SyncWorker) -> list[Metric]:
    batches = CounterMetricFamily(
        "lapel_batches_total", "Batches since the start.", labels=["outcome"]
    )
    for outcome, count in worker.outcomes.items():
        batches.add_metric([outcome.value], count)
    busy = CounterMetricFamily(
        "lapel_batch_seconds_total", "Time spent on batches.", worker.busy_seconds
    )
    return [batches, busy]


def _of_backups(directory: Directory) -> list[Metric]:
    state = load_state(directory.database)
    times = {"success": state.last.at if state.last else None, "failure": state.failed_at}
    last: list[Metric] = [
        GaugeMetricFamily(
            f"lapel_backup_last_{outcome}_timestamp_seconds",
            "0 if never.",
            at.timestamp() if at else 0,
        )
        for outcome, at in times.items()
    ]
    failing = "Whether the last scheduled backup failed."
    return [*last, GaugeMetricFamily("lapel_backup_failing", failing, int(bool(state.error)))]


def _of_accounts(directory: Directory) -> list[Metric]:
    sizes = GaugeMetricFamily(
        "lapel_account_bytes", "The replica's size on disk.", labels=["account"]
    )
    synced = GaugeMetricFamily(
        "lapel_hub_last_sync_timestamp_seconds", "0 if never.", labels=["account", "hub"]
    )
    rejected = CounterMetricFamily(
        "lapel_hub_rejected_batches_total", "Since pairing.", labels=["account", "hub"]
    )
    for id, name in directory.names().items():
        sizes.add_metric([name], directory.size(id))
        for hub in directory.hubs.of(id):
            labels = [name, hub.channel.hub]
            synced.add_metric(labels, hub.last_sync.timestamp() if hub.last_sync else 0)
            rejected.add_metric(labels, hub.rejected)
    return [sizes, synced, rejected]

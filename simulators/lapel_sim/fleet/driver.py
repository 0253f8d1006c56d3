"""Driving a fleet: its accounts, its processes, and the verdict."""

import secrets
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import httpx
import numpy as np

from lapel import SyncError
from lapel.memory import MAX_RESULTS
from lapel.store.keys import KEY_BYTES, Keys
from lapel.system.tls import client_context, read_ca
from lapel.types.kinds import EventType
from lapel_cloud.accounts.directory import Directory
from lapel_sim.fleet.hubs import HubGroup, HubResult
from lapel_sim.fleet.plan import Faults, FleetPlan

SYNCING = "The hubs are talking and syncing."

# A hub has up to ten files and sockets open, and the MQTT client cannot wait on one past 1,023.
_HUBS_A_PROCESS = 50
_LEAD_SECONDS = 0.02  # for each hub of a group, to open its store


@dataclass(frozen=True, slots=True)
class Lag:
    median: float
    p95: float
    worst: float


@dataclass(frozen=True, slots=True)
class FleetReport:
    ok: bool
    hubs: int
    accounts: int
    records: int
    """How many records the cloud acknowledged."""
    seconds: float
    records_per_second: float
    lag_seconds: Lag | None
    retries: int
    """Syncs that failed, and were tried again."""
    faults: Faults
    errors: list[str]
    """Why hubs gave up."""


def drive(
    plan: FleetPlan,
    directory: Directory,
    url: str,
    folder: Path,
    *,
    ca: Path | None = None,
    note: Callable[[str], None] = lambda line: None,
) -> FleetReport:
    """`directory` is that of the cloud at `url`, and `folder` is for the hubs' stores."""
    keys, every = Keys.of(secrets.token_bytes(3 * KEY_BYTES)), range(plan.hubs)
    groups = [
        HubGroup(plan, every[at : at + _HUBS_A_PROCESS], folder, keys)
        for at in every[::_HUBS_A_PROCESS]
    ]
    # the workers ignore Ctrl-C: this process ends them, and then tidies up
    ignore_sigint = (signal.SIGINT, signal.SIG_IGN)
    with (
        _accounts(directory, plan) as tokens,
        get_context("spawn").Pool(len(groups), signal.signal, ignore_sigint) as pool,
    ):
        note(f"Pairing {plan.hubs:,} hubs with {len(tokens):,} new accounts, named {plan.name}-N.")
        codes = [directory.invite(plan.account(hub)) for hub in every]
        pool.map(partial(HubGroup.pair, url=url, codes=codes, ca=ca), groups, 1)
        note(SYNCING)
        start = time.time() + _LEAD_SECONDS * len(groups[0].hubs)
        results = list(chain(*pool.map(partial(HubGroup.talk, start=start), groups, 1)))
        note("Checking each hub, and each account through REST.")
        faults = sum(chain(*pool.map(HubGroup.check, groups, 1)), Faults())
        trust = client_context(read_ca(ca) if ca else None)
        with httpx.Client(base_url=url, verify=trust, timeout=60, trust_env=False) as client:
            for account, token in tokens.items():
                faults += plan.faults(account, _turns(client, token))
    return _report(plan, results, start, faults)


@contextmanager
def _accounts(directory: Directory, plan: FleetPlan) -> Iterator[dict[str, str]]:
    """Each new account's API token. Only those that were made here are deleted."""
    with ExitStack() as stack:
        tokens = {}
        for name in plan.accounts:
            tokens[name] = directory.add_account(name)
            stack.callback(directory.delete_account, name)
        yield tokens


def _turns(client: httpx.Client, token: str) -> Iterator[tuple[str, str]]:
    cursor: str | None = ""
    while cursor is not None:
        try:
            response = client.get(
                "/api/v1/memories",
                params={"limit": MAX_RESULTS, "cursor": cursor},
                headers={"Authorization": f"Bearer {token}"},
            )
            page = response.raise_for_status().json()
        except httpx.HTTPError as error:
            reason = str(error).partition("\n")[0] or type(error).__name__
            raise SyncError(f"Cannot check the fleet's accounts through REST: {reason}") from None
        for item in page["items"]:
            if item.get("event_type") == EventType.UTTERANCE:  # the cloud may derive others
                yield item["id"], item["text"]
        cursor = page["next"]


def _report(plan: FleetPlan, results: list[HubResult], start: float, faults: Faults) -> FleetReport:
    lags = [lag for result in results for lag in result.lags]
    seconds = max(0.0, *(result.finished - start for result in results))
    errors = sorted({result.error for result in results if result.error})
    return FleetReport(
        ok=not (faults or errors),
        hubs=plan.hubs,
        accounts=len(plan.accounts),
        records=len(lags),
        seconds=round(seconds, 2),
        records_per_second=round(len(lags) / seconds, 1) if lags else 0,
        lag_seconds=Lag(*np.percentile(lags, [50, 95, 100]).round(3).tolist()) if lags else None,
        retries=sum(result.retries for result in results),
        faults=faults,
        errors=errors,
    )

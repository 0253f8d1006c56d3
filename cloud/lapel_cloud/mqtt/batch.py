"""What the cloud does with one batch, whichever broker brought it."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from lapel.errors import DamagedError, LockedError, StoreError
from lapel.sync import BatchError
from lapel.sync.outages import Outage, is_disk_full, outage_notice
from lapel_cloud.accounts.directory import Directory

_log = logging.getLogger(__name__)


class BatchOutcome(StrEnum):
    COMMITTED = "committed"
    REJECTED = "rejected"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Answered:
    outcome: BatchOutcome
    reply: bytes | None = None


def answer(directory: Directory, id: str, payload: bytes) -> Answered | None:
    """Returns once the batch is committed or refused. None if no hub has that id."""
    hub = directory.hubs.get(id)
    if hub is None:
        return None
    memory = directory.account(hub.account).memory

    def hubs() -> list[str]:
        return [each.channel.hub for each in directory.hubs.of(hub.account)]

    try:
        response = memory.sync.cloud_side(hub.channel, hubs).answer(payload)
    except BatchError as error:
        _reject(directory, id, str(error))
        return Answered(BatchOutcome.REJECTED)
    if response.refusal:
        _reject(directory, id, response.refusal)
    else:
        directory.hubs.note_sync(id)
    for record in response.declined:
        _log.warning("Could not store the record %s from hub %s", record, id, extra={"hub": id})
    if response.limited:
        _log.info("Hub %s is at its %s limit", id, response.limited.limit, extra={"hub": id})
    memory.sync.scrub()  # before replying: a finished sync means erased words are gone
    return Answered(
        BatchOutcome.REJECTED if response.refusal else BatchOutcome.COMMITTED, response.payload
    )


def outage_behind(directory: Directory, error: Exception) -> Outage | None:
    """What the operator has to mend, if sending the batch again would not help."""
    if isinstance(error, DamagedError | LockedError):
        return Outage.DAMAGED
    if isinstance(error, StoreError) and (is_disk_full(error) or directory.is_full()):
        return Outage.DISK_FULL
    return None


def notice_for(directory: Directory, id: str, payload: bytes, outage: Outage) -> bytes | None:
    with suppress(StoreError, BatchError):
        if hub := directory.hubs.get(id):
            return outage_notice(hub.channel, payload, outage)
    return None


def _reject(directory: Directory, hub: str, reason: str) -> None:
    _log.warning("Rejected a batch from hub %s: %s", hub, reason, extra={"hub": hub})
    directory.hubs.note_rejection(hub)

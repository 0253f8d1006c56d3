"""`memory.erasures`: the one path by which anything is erased, and erasures that are pending."""

import json
import threading
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime

from lapel.privacy.redaction import Redactor
from lapel.store import Store
from lapel.sync import forget_holds
from lapel.sync.forget_requests import ask_hubs
from lapel.types.records import Record
from lapel.types.scopes import Scope
from lapel.write import forget, pending_erasures
from lapel.write.forget import Erasure as Erasure
from lapel.write.forget import Target as Target
from lapel.write.pending_erasures import SPOOL as SPOOL
from lapel.write.pending_erasures import ForgottenPerson as ForgottenPerson
from lapel.write.pending_erasures import PendingErasure as PendingErasure
from lapel.write.person_traces import Asker as Asker


class PendingCleanup(threading.local):
    """Whether this thread has erased something since its last `Memory.catch_up`.

    It is kept for each thread, since only the one that erased knows when its transaction is over.
    """

    is_due = False


class Erasures:
    """Each erasure may be part of a larger transaction, and `Memory.catch_up` must follow that.

    It runs the `after_erasing` hooks, frees a cloud account's quota, and scrubs the files.
    `Memory.forget` and every write end with it.
    """

    def __init__(self, store: Store, cleanup: PendingCleanup, *, on_hub: bool) -> None:
        self._store = store
        self._on_hub = on_hub
        self._cleanup = cleanup

    def forget(self, target: Target, *, dry_run: bool = False) -> Erasure:
        """As `Memory.forget`."""
        if dry_run:
            if not self._on_hub:
                forget.target_for_hubs(self._store, target)  # it refuses what cannot be asked
            return forget.preview(self._store, target)
        with self._store.transaction():
            for_hubs = None if self._on_hub else forget.target_for_hubs(self._store, target)
            erasure = forget.forget(self._store, target, dry_run=False)
            if for_hubs:
                request = ask_hubs(self._store, replace(for_hubs, keep=erasure.kept))
                erasure = replace(erasure, request=None if for_hubs.id else request.id)
        self._cleanup.is_due = True
        return erasure

    def confirm_request(
        self, id: str, *, keep: tuple[str, ...] = (), dry_run: bool = False
    ) -> Erasure:
        """As `Memory.confirm_request`."""
        erasure = forget_holds.confirm(self._store, id, keep, dry_run=dry_run)
        self._cleanup.is_due |= not dry_run
        return erasure

    def forget_among(
        self, person: ForgottenPerson, ids: Collection[str], spoken: Iterable[str]
    ) -> None:
        """Erase from these records a person who was forgotten while they were still spooled."""
        self._cleanup.is_due |= forget.forget_among(self._store, person, ids, spoken)

    def erase_superseded(self, id: str) -> None:
        """Erase a turn or passage that its file no longer has."""
        forget.erase_superseded(self._store, id)
        self._cleanup.is_due = True

    def erase_event(self, id: str) -> None:
        """Erase an event that its calendar has reworded or removed, with its passcodes."""
        Redactor(self._store).erase(id)
        self._cleanup.is_due = True

    def forget_listed(self, record: Record, answers: Iterable[Record]) -> None:
        """Erase a memory that an agent's client deletes, and the answers that echo it."""
        if record.may_sync and not self._on_hub:
            ask_hubs(self._store, Target(record.id))
        forget.forget_listed(self._store, record, answers)
        self._cleanup.is_due = True

    def clear_scopes(self, scopes: Iterable[Scope]) -> None:
        forget.clear_scopes(self._store, scopes)
        self._cleanup.is_due = True

    def may_cover_capture(self, target: Target) -> bool:
        """Whether that time or person may also be in capture in the spool or on a device."""
        return forget.may_cover_capture(self._store, target)

    def pending(self, files: Collection[str], device: str | None) -> list[PendingErasure]:
        """Those that cover files of the spool. `device` handed them over, if they are not live."""
        return pending_erasures.covering(self._store, files, device)

    def note_storing(self, devices: list[str]) -> None:
        """The devices that keep capture until the hub collects it."""
        names = json.dumps(devices)
        if names != (self._store.meta(pending_erasures.STORING) or "[]"):
            self._store.set_meta(pending_erasures.STORING, names)

    def note_collected(self, device: str, until: datetime) -> None:
        """All that the device captured before `until` has reached the spool."""
        pending_erasures.note_collected(self._store, device, until)

    def drop_finished(self) -> None:
        """End the pending erasures for which no more capture waits."""
        pending_erasures.drop_finished(self._store)

"""What a restore takes over from the store that it replaces, if that is the same hub's."""

import json
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lapel.errors import LapelError
from lapel.memory.ledger import notifications
from lapel.memory.ledger.contents import Ledger, ledger_of
from lapel.memory.ledger.copies import copies_kept
from lapel.privacy.names import name_facts
from lapel.privacy.vault import Vault
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.home import connect
from lapel.store.host_state import HostState
from lapel.store.keys import KeyFile, Keys
from lapel.store.lookups import vault_records
from lapel.store.provisional_times import Undated
from lapel.types.records import Operation, Record
from lapel.write.pending_erasures import SPOOL

_KEPT = Cause(Operation.ADD, "kept from the store that a restore replaced")
_DEVICES, _CLOCK = "devices", "clock"
_ERASURES, _CHECKPOINTS = "pending_erasure/", f"{SPOOL}/"


@dataclass(frozen=True, slots=True)
class _SpoolProgress:
    """What the store knows of the spool's files."""

    checkpoints: dict[str, float]
    meta: list[tuple[str, str]]
    """The pending erasures, and the clock by which the files are dated."""


@dataclass(slots=True)
class Replaced:
    """Each part that could be read: damage may be why the store is being replaced."""

    ledger: Ledger | None = None
    ledger_copies: list[Path] = field(default_factory=list)
    names: list[Record] = field(default_factory=list)
    secrets: list[tuple[Record, str]] = field(default_factory=list, repr=False)
    """Those that the user typed, or moved to the vault."""
    devices: str | None = field(default=None, repr=False)
    notifications: dict[str, str] = field(default_factory=dict, repr=False)
    keeps_spool: bool = False
    progress: _SpoolProgress | None = None

    def carry_into(self, store: Store, keys: Keys) -> None:
        with store.transaction():
            _keep_names(store, Vault(store, keys), self.names)
            for entry, value in self.secrets:
                if not store.has_known(entry.id):
                    Vault(store, keys).correct(store.put(entry, _KEPT).id, value)
            if self.devices is not None:
                _keep_devices(store, self.devices)
            for key, value in self.notifications.items():
                store.set_meta(notifications.PREFIX + key, value)
            if self.keeps_spool and self.progress:
                _keep_progress(store, self.progress)


def read_replaced(home: Path, keys: Keys, passphrase: str | None) -> Replaced:
    """Read what can be read of the store in `home`. `keys` are the backup's."""
    found, present = Replaced(), None
    with suppress(LapelError):
        present = KeyFile.for_home(home).load(passphrase)
    for candidate in (keys, present):
        # Only this hub's own store will do: another's has tombstones for records that this one has
        # only made private.
        if candidate and candidate.fingerprint == keys.fingerprint:
            with suppress(LapelError), closing(connect(home, candidate)) as database:
                found, present = _read(Store(database), candidate), candidate
                break
    # Without its pending erasures, the spool would bring back a person who was forgotten.
    is_safe = found.progress is not None or not any((home / SPOOL).glob("*.erasure"))
    found.keeps_spool = present == keys and is_safe
    return found


def _read(store: Store, keys: Keys) -> Replaced:
    found, vault = Replaced(), Vault(store, keys)
    with suppress(LapelError):
        found.ledger = ledger_of(store, keys.fingerprint)
    with suppress(LapelError):
        found.ledger_copies, found.devices = copies_kept(store, keys), store.meta(_DEVICES)
    with suppress(LapelError):
        meta = {_ERASURES + id: each for id, each in store.meta_by_prefix(_ERASURES).items()}
        if clock := store.meta(_CLOCK):
            meta[_CLOCK] = clock
        found.progress = _SpoolProgress(store.checkpoints.under(_CHECKPOINTS), list(meta.items()))
    with suppress(LapelError):
        found.names = name_facts(store)
    with suppress(LapelError):
        found.notifications = store.meta_by_prefix(notifications.PREFIX)
    with suppress(LapelError):
        for entry in (each for each in vault_records(store) if each.verified):
            with suppress(LapelError):
                found.secrets.append((entry, vault.values_of([entry])[entry.id]))
    return found


def _keep_names(store: Store, vault: Vault, names: list[Record]) -> None:
    new = [fact for fact in names if not store.has_known(fact.id)]
    for fact in new:
        vault.reconsider(fact.object)
        store.put(fact, _KEPT)
    for fact in names:
        if fact.replaced_by in {each.id for each in new} and (own := store.get(fact.id)):
            store.put(replace(own, valid_until=fact.valid_until, replaced_by=fact.replaced_by))


def _keep_devices(store: Store, devices: str) -> None:
    """Use the replaced store's list of devices, and drop the saved state of any that is not on it.

    The others' state stays as in the backup, so a watched folder is read again from there.
    """
    present = json.loads(devices)
    for each in json.loads(store.meta(_DEVICES) or "[]"):
        if each not in present:
            HostState(store).drop_under(f"device/{each['name']}/")
    store.set_meta(_DEVICES, devices)


def _keep_progress(store: Store, progress: _SpoolProgress) -> None:
    for name in store.checkpoints.under(_CHECKPOINTS):
        store.checkpoints.drop(name)
    for name, position in progress.checkpoints.items():
        store.checkpoints.set(name, position)
    if store.meta(_CLOCK) != dict(progress.meta).get(_CLOCK):
        Undated(store.database).clear()  # another clock must not move these records
    for key, value in progress.meta:
        store.set_meta(key, value)

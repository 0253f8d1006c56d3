"""Mending a store. Only indexes are mended in place: any other repair goes into a new file."""

import json
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from lapel.errors import StoreError
from lapel.maintenance.backup.replay import replay_on_hub
from lapel.maintenance.backup.state import spare_backups
from lapel.maintenance.repair import indexes
from lapel.maintenance.repair.check import examine
from lapel.maintenance.repair.pages import Pages
from lapel.maintenance.repair.salvage import salvage
from lapel.memory.ledger.contents import Ledger
from lapel.memory.ledger.copies import ledger_in
from lapel.privacy.vault import mark_lost_values
from lapel.store import HUB_SCHEMA, Selection, Store
from lapel.store.database import LISTED, Database
from lapel.store.home import REPAIRING, STORE_NAME, connect, drop_drafts, exclusive_lock, unlock
from lapel.store.keys import Keys
from lapel.store.quarantine import DAMAGED, free_folders
from lapel.store.rows import moment
from lapel.store.sketches import TRAITS
from lapel.store.sqlite import SqliteDatabase, check_version
from lapel.sync import Pairing, adopt
from lapel.system.atomic_rename import is_swapping, swap
from lapel.system.files import sync_folder

_REMADE = {*indexes.TABLES, "sqlite_sequence"}


@dataclass(frozen=True, slots=True)
class Losses:
    records: int = 0
    """How many, as far as the indexes and the history still show."""
    since: datetime | None = None
    until: datetime | None = None
    vault_values: list[str] = field(default_factory=list)
    """The ids of the entries that are left with no value."""
    tables: list[str] = field(default_factory=list)
    """Those that may have lost rows."""


@dataclass(frozen=True, slots=True)
class Repair:
    found: list[str]
    records: int
    lost: Losses = field(default_factory=Losses)
    original: Path | None = None
    """The folder to which the damaged files were moved."""
    paired: bool = False
    backup: Path | None = None
    """If something was lost, the last backup from before. Later ones do not rotate it away."""


def repair(home: Path, passphrase: str | None) -> Repair:
    with exclusive_lock(home):
        keys = unlock(home, passphrase)
        findings = examine(home, keys)
        if findings.file or findings.vault:
            return _replace(home, keys, findings.faults)
        with closing(connect(home, keys)) as database:
            indexes.rebuild(Store(database))
            database.empty_log()  # a wrong index may have held forgotten words
        return Repair(findings.faults, findings.records)


def _replace(home: Path, keys: Keys, found: list[str]) -> Repair:
    staging, aside = home / REPAIRING, next(free_folders(home, DAMAGED))
    try:
        staging.mkdir(mode=0o700)
        repaired = _salvaged(home / STORE_NAME, staging / STORE_NAME, keys)
        if faults := examine(staging, keys).faults:
            raise StoreError(
                f"The repaired copy is not whole either ({faults[0]}), and nothing was changed: "
                "copy the hub's folder to another disk, and repair it there"
            )
        sync_folder(staging)
        moves_out = [(path, aside / path.name) for path in _files(home)]
        swap(home, [*moves_out, (staging / STORE_NAME, home / STORE_NAME)])
    except OSError as error:
        raise StoreError(
            f"Cannot repair the store ({error.filename or home}: {error.strerror}): "
            "check that the disk is writable, and has room for a second copy"
        ) from None
    finally:
        if not is_swapping(home):
            drop_drafts(home)
    return replace(repaired, found=found, original=aside)


def _salvaged(damaged: Path, new: Path, keys: Keys) -> Repair:
    with Pages(damaged, keys.database) as pages:
        check_version(damaged, pages.version, HUB_SCHEMA)
        version = pages.version or max(HUB_SCHEMA)
        schema = {step: files for step, files in HUB_SCHEMA.items() if step <= version}
        with closing(SqliteDatabase(new, keys.database, schema)) as database:
            broken = salvage(pages, database)
    with closing(SqliteDatabase(new, keys.database, HUB_SCHEMA)) as database:
        store = Store(database)
        with store.transaction():
            lost = _drop_losses(store, keys, broken - _REMADE)
            indexes.rebuild(store)
            if ledger := ledger_in(damaged.parent, keys):
                replay_on_hub(store, keys, _fit_for_salvage(ledger, broken))
            if (pairing := Pairing.load(store)) and (lost.records or lost.tables):
                adopt(store, pairing)  # as after a restore, each side sends all that it has
            backup = spare_backups(store) if lost != Losses() else None
        if ledger:
            store.scrub()
        database.empty_log()  # only the main file is moved, and closing would not tell of a fault
        records = sum(store.counts(Selection()).values())
    return Repair([], records, lost, paired=pairing is not None, backup=backup)


def _fit_for_salvage(ledger: Ledger, broken: set[str]) -> Ledger:
    """The ledger without the parts that would undo later changes.

    Unlike a backup, the store may be newer than its ledger: logins and edits since then stay.
    """
    cleared: dict[str, object] = {"logins": None}
    if "redaction_marks" in broken:
        cleared["redacted"] = {}
    if "meta" in broken:
        cleared |= {"metadata": {}, "prints": ledger.prints.model_copy(update={"wearer": 0})}
    return ledger.model_copy(update=cleared)


def _drop_losses(store: Store, keys: Keys, broken: set[str]) -> Losses:
    """Delete all that refers to lost records. They get no tombstones: sync may bring them back."""
    database, unreadable = store.database, indexes.unreadable_records(store)
    database.run(f"DELETE FROM records WHERE n {LISTED}", json.dumps(unreadable))
    lost = _lost_records(database)
    _drop_orphans(database)
    database.run(
        "DELETE FROM synced WHERE id NOT IN (SELECT id FROM records) AND id NOT IN tombstones"
    )
    return replace(lost, vault_values=mark_lost_values(database, keys), tables=sorted(broken))


def _drop_orphans(database: Database) -> None:
    for table in database.tables():  # parents come first
        references = 'SELECT "from", "table", "to" FROM pragma_foreign_key_list(?)'
        for column, parent, to in database.rows(references, table):
            key = to or database.value("SELECT name FROM pragma_table_info(?) WHERE pk", parent)
            database.run(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT {key} FROM {parent})")


def _lost_records(database: Database) -> Losses:
    absent = "n NOT IN (SELECT n FROM records)"
    sketched = f"FROM sketches WHERE {absent} AND traits != zeroblob({TRAITS.itemsize})"
    others = (f"SELECT n FROM {table} WHERE {absent}" for table in ("vectors", "history"))
    numbers = " UNION ".join([f"SELECT n {sketched}", *others])
    lost = database.value(f"SELECT count(*) FROM ({numbers})")
    traits = database.column(f"SELECT traits {sketched} AND length(traits) = {TRAITS.itemsize}")
    if not traits:
        return Losses(lost)
    times = np.frombuffer(b"".join(traits), TRAITS)["at"]
    return Losses(lost, moment(int(times.min())), moment(int(times.max())))


def _files(home: Path) -> list[Path]:
    every = (home / f"{STORE_NAME}{suffix}" for suffix in ("-wal", "-shm", ""))
    return [path for path in every if path.exists()]

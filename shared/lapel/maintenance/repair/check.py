"""Looking for damage, from the file's pages up to its indexes. Nothing is written."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from lapel.errors import DamagedError, LockedError, StoreError
from lapel.maintenance.repair import indexes
from lapel.maintenance.repair.btree import is_legible
from lapel.maintenance.repair.pages import Pages
from lapel.privacy.vault import unopened_values
from lapel.store import Selection, Store
from lapel.store.home import STORE_NAME, connect
from lapel.store.keys import Keys
from lapel.store.sqlite import PAGE_BYTES

_REREADS = 3


@dataclass(frozen=True, slots=True)
class Findings:
    """Each fault is a phrase. Where the file is damaged, the rest is not looked at."""

    file: list[str]
    indexes: list[str] = field(default_factory=list)
    vault: list[str] = field(default_factory=list)
    records: int = 0

    @property
    def faults(self) -> list[str]:
        return [*self.file, *self.indexes, *self.vault]


def examine(home: Path, keys: Keys) -> Findings:
    """Check the store. A hub may be running, but this process must not have the store open."""
    if damage := damage_to_file(home, keys):
        return Findings(damage)
    try:
        with closing(connect(home, keys)) as database:
            database.run("BEGIN")  # one snapshot, which blocks no writer
            return _examine(Store(database), keys)
    except DamagedError:
        return Findings(["SQLite cannot read it"])


def damage_to_file(home: Path, keys: Keys) -> list[str]:
    """What is wrong with the file's pages. Raises `LockedError` if none opens with this key."""
    path = home / STORE_NAME
    if not path.exists() or path.stat().st_size < PAGE_BYTES:
        return ["the file is empty or gone"]
    try:
        return _damaged_pages(path, keys.database)
    except OSError as error:
        raise StoreError(f"Cannot read the store {path}: {error.strerror}") from None


def _damaged_pages(path: Path, key: bytes) -> list[str]:
    with Pages(path, key) as pages:
        if not is_legible(pages):
            raise LockedError(
                f"The key opens no part of {path}: put this store's own key back. "
                "If it is the right one, nothing is left: run `lapel restore BACKUPS --replace`"
            )
        if not pages.is_authentic:
            return ["its first bytes are lost"]
        bad, count, missing = pages.present, pages.count, pages.missing
    # A running hub may have been writing a page just as it was read.
    for _ in range(_REREADS):
        with Pages(path, key) as pages:
            bad = [number for number in bad if not pages.is_sound(number)]
            missing = min(missing, pages.missing)
    return [
        *[f"pages that fail their check: {len(bad):,} of {count:,}"] * bool(bad),
        *[f"pages that are cut off its end: {missing:,} of {count:,}"] * bool(missing),
    ]


def _examine(store: Store, keys: Keys) -> Findings:
    database = store.database
    if database.column("PRAGMA integrity_check(1)") != ["ok"]:
        return Findings(["it fails SQLite's integrity check"])
    if orphans := database.value("SELECT count(*) FROM pragma_foreign_key_check"):
        return Findings([f"rows whose record is gone: {orphans:,}"])
    if unreadable := indexes.unreadable_records(store):
        return Findings([f"records that cannot be read: {len(unreadable):,}"])
    wrong, unopened = indexes.disagreements(store), unopened_values(database, keys)
    return Findings(
        [],
        [f"records that the {index} index has wrong: {count:,}" for index, count in wrong.items()],
        [f"vault values that do not open: {len(unopened):,}"] * bool(unopened),
        sum(store.counts(Selection()).values()),
    )

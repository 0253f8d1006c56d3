"""Copying a hub's store under new keys."""

from contextlib import closing
from pathlib import Path

from lapel.errors import StoreError
from lapel.maintenance.repair.check import damage_to_file
from lapel.privacy.vault import reseal_values
from lapel.store import HUB_SCHEMA
from lapel.store.home import STORE_NAME, connect
from lapel.store.keys import Keys
from lapel.store.sqlite import SqliteDatabase


def copy_under_keys(home: Path, waiting: Path, old: Keys, new: Keys) -> int:
    """Write the store of `home` into `waiting`. Returns how many vault values were resealed."""
    path = waiting / STORE_NAME
    with closing(connect(home, old)) as database:
        if not database.empty_log():
            raise StoreError(f"Another program is reading the store in {home}: stop it first")
        database.copy_to(path, new.database)
    with closing(SqliteDatabase(path, new.database, HUB_SCHEMA)) as copy:
        values = reseal_values(copy, old, new)
        copy.empty_log()  # only the main file is moved, and closing would not tell of a fault
    if damage := damage_to_file(waiting, new):
        raise StoreError(f"The keys were not changed, as the copy came out damaged ({damage[0]})")
    return values

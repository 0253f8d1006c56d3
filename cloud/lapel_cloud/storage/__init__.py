"""Where a cloud keeps its directory and its replicas: in its folder, or in PostgreSQL."""

from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from lapel import InputError, StoreError
from lapel.store.database import Database
from lapel_cloud.storage.folder import STORE_NAME, FolderStorage, mark_moved, was_moved


class Sealer(Protocol):
    """Encrypts the keys that the directory stores. Each is bound to its `owner`'s id."""

    def seal(self, secret: bytes, owner: str) -> bytes: ...

    def unseal(self, sealed: bytes, owner: str) -> bytes: ...


class Storage(Sealer, Protocol):
    @property
    def directory(self) -> Database: ...

    def replica(self, account: str, key: bytes) -> Database:
        """Open an account's replica, which is empty on first use."""

    def accounts(self) -> set[str]:
        """The ids of the accounts that have a replica."""

    def refuse_if_lost(self, account: str | None = None) -> None:
        """Raises `DamagedError` if `account`, or by default any account, has lost its replica."""

    def refuse_if_damaged(self) -> None:
        """Raises `DamagedError` if a replica does not open."""

    def refuse_if_full(self) -> None:
        """Raises `StoreError` if it can tell that a batch would not fit."""

    def size(self, account: str) -> int: ...

    def erase(self, account: str) -> None: ...

    def close(self) -> None: ...


def open_storage(data: Path, url: str | None) -> Storage:
    """Open the embedded cloud in `data`, or with `url` the one in PostgreSQL.

    It refuses the one that is not in use, which would show a stale or an empty cloud.
    """
    if not url:
        return FolderStorage(data)
    if (data / STORE_NAME).exists() and not was_moved(data):
        raise InputError(
            f"{data} holds an embedded cloud: move it with `lapel cloud migrate`, "
            "or leave out --database"
        )
    from lapel_cloud.storage.postgres import PostgresStorage

    with ExitStack() as undo:
        storage = PostgresStorage(data, url)
        undo.callback(storage.close)
        if storage.is_half_moved:
            raise StoreError(
                "A move to that database is not finished: run `lapel cloud migrate`, "
                "or the restore, again"
            )
        mark_moved(data)
        undo.pop_all()
    return storage

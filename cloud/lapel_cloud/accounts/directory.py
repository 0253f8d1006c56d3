"""The cloud's accounts, their replicas, and who may reach them."""

import os
import secrets
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Self

from lapel import InputError, LapelError, Memory, NotFoundError, StoreError
from lapel.memory import Clock, system_clock
from lapel.settings import Settings
from lapel.store.database import Database
from lapel.store.keys import KEY_BYTES
from lapel.store.replica_copies import current_records
from lapel.sync.health import Health
from lapel.system.files import ensure_folder
from lapel.types.records import new_id
from lapel_cloud.accounts.grants import Grants
from lapel_cloud.accounts.hubs import Hubs
from lapel_cloud.accounts.replicas import OpenReplicas
from lapel_cloud.accounts.scopes import CloudTokenScope
from lapel_cloud.accounts.tokens import Tokens
from lapel_cloud.backups.ledgers import keep_ledgers
from lapel_cloud.storage import open_storage
from lapel_cloud.storage.folder import KEY_FILE_VARIABLE, PASSPHRASE_VARIABLE
from lapel_web import Account, login_url
from lapel_web.auth.form_receipts import SharedReceipts
from lapel_web.auth.login_links import password_url
from lapel_web.auth.session_tokens import Purpose
from lapel_web.logins import BaseLogins

__all__ = ["KEY_FILE_VARIABLE", "PASSPHRASE_VARIABLE", "Directory", "Usage"]

_LONGEST_NAME = 100


@dataclass(frozen=True, slots=True)
class Usage:
    name: str
    records: int
    """The current ones."""
    bytes: int
    """What its replica takes on the disk."""
    hubs: int
    last_sync: datetime | None


class Directory(BaseLogins):
    """The cloud's accounts, and the web app's `Logins`.

    Threads may share it, and processes may share its data.
    """

    def __init__(
        self,
        data: str | os.PathLike[str],
        *,
        database: str | None = None,
        clock: Clock = system_clock,
    ) -> None:
        """Open the folder, creating it and its key on first use.

        With the URL of a PostgreSQL `database`, the folder holds only the key and the settings.
        """
        self.data = Path(data).expanduser()
        try:
            ensure_folder(self.data, parents=True)
        except OSError as error:
            raise StoreError(f"Cannot use the folder {self.data}: {error.strerror}") from None
        self.settings = Settings.load(self.data)
        self._clock = clock
        self._storage = open_storage(self.data, database)
        self.database = self._storage.directory
        super().__init__(self.database, clock)
        self.form_receipts = SharedReceipts(self.database, clock)
        self.hubs = Hubs(self.database, self.session_tokens, self._storage, clock)
        self.tokens = Tokens(self.database)
        self.grants = Grants(self.database, clock)
        self._replicas = OpenReplicas(self._open_account)
        self.erase_deleted()

    def close(self) -> None:
        with suppress(LapelError):  # the next process writes what is left
            self.keep_ledgers()
        for id in self._replicas.ids():
            self._replicas.close(id)
        self._storage.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def add_account(self, name: str) -> str:
        """Returns its API token, which cannot be shown again."""
        if not (_is_name(name) and name == name.strip()):
            raise InputError(
                f"An account's name is 1 to {_LONGEST_NAME} printable characters, "
                "with no space at either end"
            )
        id = new_id()
        with self.database.transaction():
            if self.database.value("SELECT 1 FROM accounts WHERE name = ?", name):
                raise InputError(f"There is already an account named {name!r}")
            key = self._storage.seal(secrets.token_bytes(KEY_BYTES), id)
            self.database.run(
                "INSERT INTO accounts (id, name, key) VALUES (?, ?, ?)", id, name, key
            )
            return self.tokens.add(id, CloudTokenScope.WRITE)[1]

    def delete_account(self, name: str) -> None:
        """Erase its replica, key, hubs, tokens and logins. Its hubs keep their own memories."""
        with self.database.transaction():
            id = self.id_of(name)
            self.database.run("DELETE FROM accounts WHERE id = ?", id)
            self.database.run("INSERT INTO deleted_accounts (id) VALUES (?)", id)
        self._erase(id)

    def erase_deleted(self) -> None:
        """Erase the replicas of accounts that another process deleted, or died while deleting."""
        if deleted := set(self.database.column("SELECT id FROM deleted_accounts")):
            for id in deleted & (self._replicas.ids() | self._storage.accounts()):
                self._erase(id)

    def keep_ledgers(self) -> None:
        """Write beside the backups what has been deleted, revoked or erased since the last call."""
        keep_ledgers(self._storage, self._replicas.recent())

    def names(self) -> dict[str, str]:
        """Each account's name by its id, in the order of the names."""
        return dict(self.database.rows("SELECT id, name FROM accounts ORDER BY name"))

    def usage(self) -> list[Usage]:
        self._storage.refuse_if_lost()
        stored, found = self._storage.accounts(), []
        for id, name in self.names().items():
            with suppress(NotFoundError):  # deleted meanwhile
                found.append(self._usage(id, name, stored=id in stored))
        return found

    def size(self, id: str) -> int:
        """The bytes that an account's replica takes on the disk. In PostgreSQL, an estimate."""
        return self._storage.size(id)

    def check_storage(self) -> None:
        """Raises `StoreError` if the database is away, an account unreadable or the disk full."""
        self.database.value("SELECT count(*) FROM meta")
        self._storage.refuse_if_lost()
        self._storage.refuse_if_damaged()
        self._storage.refuse_if_full()

    def is_full(self) -> bool:
        try:
            self._storage.refuse_if_full()
        except StoreError:
            return True
        return False

    def by_token(self, token: str) -> Account | None:
        found = self.tokens.find(token)
        if found is None:
            return None
        return replace(
            self.account(found.account),
            may_write=found.scope is CloudTokenScope.WRITE,
            reader=self.reads.token(found.account, found.name),
        )

    def invite(self, name: str) -> str:
        """A code that pairs one hub with the account."""
        return self.session_tokens.issue(Purpose.PAIRING, self.id_of(name))

    def password_link(self, name: str, base_url: str) -> str:
        """A link that sets the account's password once. `lapel cloud login-link` prints it."""
        return password_url(base_url, self.session_tokens.issue(Purpose.PASSWORD, self.id_of(name)))

    def login_link(self, name: str, base_url: str) -> str:
        """A link that logs one browser in as soon as it is opened, with no password."""
        return login_url(base_url, self.session_tokens.issue(Purpose.LINK, self.id_of(name)))

    def memory(self, name: str) -> Memory:
        """The account's replica. The directory closes it."""
        return self.account(self.id_of(name)).memory

    def account(self, id: str) -> Account:
        self._storage.refuse_if_lost(id)  # one that is open would go on writing to a deleted file
        return replace(self._replicas.get(id), health=partial(self._health, id))

    @property
    def url(self) -> str | None:
        """Where the manager last listened."""
        url: str | None = self.database.value("SELECT value FROM meta WHERE key = 'url'")
        return url

    def note_url(self, url: str) -> None:
        self.database.run(
            "INSERT INTO meta (key, value) VALUES ('url', ?) "
            "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
            url,
        )

    def id_named(self, name: str) -> str | None:
        sql = "SELECT id FROM accounts WHERE name = ?"
        id: str | None = self.database.value(sql, name) if _is_name(name) else None
        return id

    def id_of(self, name: str) -> str:
        id = self.id_named(name)
        if id is None:
            raise NotFoundError(
                f"There is no account named {name!r}: make it with `lapel cloud add-account`"
            )
        return id

    def _health(self, id: str) -> list[Health]:
        reports = self._replicas.get(id).memory.sync.reports()
        return [reports.get(hub.channel.hub, Health()) for hub in self.hubs.of(id)]

    def _open_account(self, id: str) -> Account:
        name, replica = self._open_replica(id)
        return Account(name, Memory.on(replica, self.settings, clock=self._clock))

    def _open_replica(self, id: str) -> tuple[str, Database]:
        for name, key in self.database.rows("SELECT name, key FROM accounts WHERE id = ?", id):
            return name, self._storage.replica(id, self._storage.unseal(key, id))
        raise NotFoundError("That account has just been deleted")

    def _usage(self, id: str, name: str, *, stored: bool) -> Usage:
        records = 0
        if stored:
            with closing(
                self._open_replica(id)[1]
            ) as replica:  # not kept open: there may be thousands
                records = current_records(replica)
        hubs = self.hubs.of(id)
        last_sync = max((hub.last_sync for hub in hubs if hub.last_sync), default=None)
        return Usage(name, records, self.size(id), len(hubs), last_sync)

    def _erase(self, id: str) -> None:
        self._replicas.close(id)
        self._storage.erase(id)


def _is_name(name: str) -> bool:
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable()

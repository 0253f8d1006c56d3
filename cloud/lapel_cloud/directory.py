"""The cloud's data folder: its accounts, their replicas, and who may reach them."""

import os
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from lapel import InputError, LockedError, Memory, NotFoundError, StoreError
from lapel.keys import KEY_BYTES, KeyFile
from lapel.records import new_id
from lapel.settings import Settings
from lapel.store import Database
from lapel.store.store import Clock, system_clock
from lapel_cloud.hubs import Hubs
from lapel_cloud.scopes import Scope
from lapel_cloud.tokens import Tokens
from lapel_web import Account, login_url
from lapel_web.passes import Passes, PassLogins, Purpose

STORE_NAME = "directory.db"
KEY_NAME = "cloud.key"
KEY_FILE_VARIABLE = "LAPEL_CLOUD_KEY_FILE"
PASSPHRASE_VARIABLE = "LAPEL_CLOUD_PASSPHRASE"
_SQL = Path(__file__).parent / "schema"
SCHEMA = [
    [_SQL / "directory_1.sql"],
    [_SQL / "directory_2.sql"],
    [_SQL / "limits_3.sql", _SQL / "alerts_3.sql"],
]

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


class Directory(PassLogins):
    """Also the `Logins` of the web app. Threads may share it, and processes may share a folder."""

    def __init__(
        self,
        data: str | os.PathLike[str],
        *,
        database: str | None = None,
        clock: Clock = system_clock,
    ) -> None:
        """Open the folder, creating it and its key on first use."""
        self.data = Path(data).expanduser()
        try:
            self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.data / "accounts").mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot use the folder {self.data}: {error.strerror}") from None
        self.settings = Settings.load(self.data)
        self._clock = clock
        self.database = Database(self.data / STORE_NAME, _key(self.data), SCHEMA)
        super().__init__(Passes(self.database, clock))
        self.hubs = Hubs(self.database, self._passes, clock)
        self.tokens = Tokens(self.database)
        self._open: dict[str, Account] = {}
        self._opening = threading.Lock()
        self.erase_deleted()

    def close(self) -> None:
        with self._opening:
            while self._open:
                self._open.popitem()[1].memory.close()
        self.database.close()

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
            key = secrets.token_bytes(KEY_BYTES)
            self.database.run("INSERT INTO accounts VALUES (?, ?, ?)", id, name, key)
            return self.tokens.add(id, Scope.WRITE)[1]

    def delete_account(self, name: str) -> None:
        """Erase its replica, key, hubs, tokens and logins. Its hubs keep their own memories."""
        with self.database.transaction():
            id = self.id_of(name)
            self.database.run("DELETE FROM accounts WHERE id = ?", id)
            self.database.run("INSERT INTO deleted_accounts VALUES (?)", id)
        self._erase(id)

    def erase_deleted(self) -> None:
        """Let go of the replicas that another process has deleted, or died while deleting."""
        for id in self.database.column("SELECT id FROM deleted_accounts"):
            if id in self._open or self._files(id):
                self._erase(id)

    def names(self) -> dict[str, str]:
        """Each account's name by its id, in the order of the names."""
        return dict(self.database.rows("SELECT id, name FROM accounts ORDER BY name"))

    def usage(self) -> list[Usage]:
        return [self._usage(id, name) for id, name in self.names().items()]

    def size(self, id: str) -> int:
        """The bytes that an account's replica takes on the disk."""
        size = 0
        for file in self._files(id):
            with suppress(FileNotFoundError):  # the log goes when its last user closes it
                size += file.stat().st_size
        return size

    def by_token(self, token: str) -> Account | None:
        found = self.tokens.find(token)
        if found is None:
            return None
        return replace(self.account(found.account), may_write=found.scope is Scope.WRITE)

    def invite(self, name: str) -> str:
        """A code that pairs one hub with the account."""
        return self._passes.issue(Purpose.PAIRING, self.id_of(name))

    def login_link(self, name: str, base_url: str) -> str:
        """A link that logs in to the dashboard once."""
        return login_url(base_url, self._passes.issue(Purpose.LINK, self.id_of(name)))

    def memory(self, name: str) -> Memory:
        """The account's replica. The directory closes it."""
        return self.account(self.id_of(name)).memory

    def account(self, id: str) -> Account:
        with self._opening:
            if id not in self._open:
                self._open[id] = self._opened(id)
            return self._open[id]

    @property
    def url(self) -> str | None:
        """Where the manager last listened."""
        url: str | None = self.database.value("SELECT value FROM meta WHERE key = 'url'")
        return url

    def note_url(self, url: str) -> None:
        self.database.run("INSERT OR REPLACE INTO meta VALUES ('url', ?)", url)

    def id_of(self, name: str) -> str:
        sql = "SELECT id FROM accounts WHERE name = ?"
        id: str | None = self.database.value(sql, name) if _is_name(name) else None
        if id is None:
            raise NotFoundError(
                f"There is no account named {name!r}: make it with `lapel cloud add-account`"
            )
        return id

    def _opened(self, id: str) -> Account:
        for name, key in self.database.rows("SELECT name, key FROM accounts WHERE id = ?", id):
            memory = Memory.open_replica(self._file(id), key, self.settings, clock=self._clock)
            return Account(name, memory)
        raise NotFoundError("That account has just been deleted")

    def _usage(self, id: str, name: str) -> Usage:
        records = 0
        if self._files(id):
            with self._opened(id).memory as memory:  # not kept open: there may be thousands
                records = sum(memory.counts().values())
        hubs = self.hubs.of(id)
        last_sync = max((hub.last_sync for hub in hubs if hub.last_sync), default=None)
        return Usage(name, records, self.size(id), len(hubs), last_sync)

    def _erase(self, id: str) -> None:
        with self._opening:
            if account := self._open.pop(id, None):
                account.memory.close()
        self.database.empty_log()  # its old pages hold the replica's key
        for file in self._files(id):
            try:
                file.unlink(missing_ok=True)
            except OSError as error:
                raise StoreError(f"Cannot remove {file}: {error.strerror}") from None

    def _file(self, id: str) -> Path:
        return self.data / "accounts" / f"{id}.db"

    def _files(self, id: str) -> list[Path]:
        every = (Path(f"{self._file(id)}{ending}") for ending in ("", "-wal", "-shm"))
        return [file for file in every if file.exists()]


def _is_name(name: str) -> bool:
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable()


def _key(data: Path) -> bytes:
    """A hub on the same machine has a key of its own, so its variables do not apply."""
    file = KeyFile(Path(os.environ.get(KEY_FILE_VARIABLE) or data / KEY_NAME).expanduser())
    unlock = file.load if (data / STORE_NAME).exists() else file.load_or_create
    try:
        return unlock(os.environ.get(PASSPHRASE_VARIABLE)).database
    except LockedError as error:
        advice = str(error).replace("LAPEL_KEY_FILE", KEY_FILE_VARIABLE)
        raise LockedError(advice.replace("LAPEL_PASSPHRASE", PASSPHRASE_VARIABLE)) from None

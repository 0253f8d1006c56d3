"""The cloud's data folder: its accounts, their replicas, and who may reach them."""

import os
import secrets
import threading
from pathlib import Path
from typing import Self

from lapel import InputError, LockedError, Memory, NotFoundError, StoreError
from lapel.keys import KEY_BYTES, KeyFile
from lapel.records import new_id
from lapel.settings import Settings
from lapel.store import Database
from lapel.store.store import Clock, system_clock
from lapel_cloud.hubs import Hubs
from lapel_web import Account, login_url
from lapel_web.passes import Passes, PassLogins, Purpose

STORE_NAME = "directory.db"
KEY_NAME = "cloud.key"
KEY_FILE_VARIABLE = "LAPEL_CLOUD_KEY_FILE"
PASSPHRASE_VARIABLE = "LAPEL_CLOUD_PASSPHRASE"
SCHEMA = [[Path(__file__).parent / "schema" / "directory_1.sql"]]

_LONGEST_NAME = 100


class Directory(PassLogins):
    """Also the `Logins` of the web app. Threads may share it, and processes may share a folder."""

    def __init__(self, data: str | os.PathLike[str], *, clock: Clock = system_clock) -> None:
        """Open the folder, creating it and its key on first use."""
        self.data = Path(data).expanduser()
        try:
            self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.data / "accounts").mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot use the folder {self.data}: {error.strerror}") from None
        self._settings = Settings.load(self.data)
        self._clock = clock
        self.database = Database(self.data / STORE_NAME, _key(self.data), SCHEMA)
        super().__init__(Passes(self.database, clock))
        self.hubs = Hubs(self.database, self._passes, clock)
        self._open: dict[str, Account] = {}
        self._opening = threading.Lock()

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
            return self._passes.issue(Purpose.TOKEN, id)

    def invite(self, name: str) -> str:
        """A code that pairs one hub with the account."""
        return self._passes.issue(Purpose.PAIRING, self._id(name))

    def login_link(self, name: str, base_url: str) -> str:
        """A link that logs in to the dashboard once."""
        return login_url(base_url, self._passes.issue(Purpose.LINK, self._id(name)))

    def memory(self, name: str) -> Memory:
        """The account's replica. The directory closes it."""
        return self.account(self._id(name)).memory

    def account(self, id: str) -> Account:
        with self._opening:
            if id not in self._open:
                [(name, key)] = self.database.rows(
                    "SELECT name, key FROM accounts WHERE id = ?", id
                )
                file = self.data / "accounts" / f"{id}.db"
                memory = Memory.open_replica(file, key, self._settings, clock=self._clock)
                self._open[id] = Account(name, memory)
            return self._open[id]

    @property
    def url(self) -> str | None:
        """Where the manager last listened."""
        url: str | None = self.database.value("SELECT value FROM meta WHERE key = 'url'")
        return url

    def note_url(self, url: str) -> None:
        self.database.run("INSERT OR REPLACE INTO meta VALUES ('url', ?)", url)

    def _id(self, name: str) -> str:
        sql = "SELECT id FROM accounts WHERE name = ?"
        id: str | None = self.database.value(sql, name) if _is_name(name) else None
        if id is None:
            raise NotFoundError(
                f"There is no account named {name!r}: make it with `lapel cloud add-account`"
            )
        return id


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

"""A cloud in PostgreSQL. Its folder holds only the key, which seals the hubs' keys."""

import time
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import InvalidTag

from lapel import LockedError
from lapel.store.database import Database
from lapel.store.keys import seal, unseal
from lapel.store.postgres import Cluster
from lapel_cloud.storage.folder import KEY_FILE_VARIABLE, KEY_NAME, SECOND_RELEASE, SQL, cloud_key

SCHEMA = {
    1: [SQL / "postgres.sql"],
    2: [SQL / f"postgres_{topic}.sql" for topic in SECOND_RELEASE],
}
KEY_CHECK = "key_check"
HALF_MOVED = "half_moved"

_ALWAYS_MEASURED = 4 * 2**20  # bytes
_CACHE_FACTOR = 50  # a large account's size is cached for this many times as long as measuring took


@dataclass(frozen=True, slots=True)
class _Measured:
    size: int
    good_until: float


class PostgresStorage:
    def __init__(self, data: Path, url: str) -> None:
        self.cluster = Cluster(url, SCHEMA)
        self.directory = self.cluster.directory
        self._measured: dict[str, _Measured] = {}
        try:
            self._unlock(data)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.cluster.close()

    @property
    def is_half_moved(self) -> bool:
        return self._meta(HALF_MOVED) is not None

    def replica(self, account: str, key: bytes) -> Database:
        return self.cluster.replica(account)

    def accounts(self) -> set[str]:
        return set(self.cluster.accounts())

    def refuse_if_lost(self, account: str | None = None) -> None:
        """A replica is rows in the directory's own database, and cannot go missing alone."""

    def refuse_if_damaged(self) -> None:
        """The server looks after its own files."""

    def refuse_if_full(self) -> None:
        """Only a write that fails shows that the server's disk is full."""

    def size(self, account: str) -> int:
        """Cached for large accounts: each scrape of the metrics asks, and it reads every record."""
        start = time.monotonic()
        if (last := self._measured.get(account)) and start < last.good_until:
            return last.size
        size = self.cluster.size(account)
        if size > _ALWAYS_MEASURED:
            self._measured[account] = _Measured(
                size, start + _CACHE_FACTOR * (time.monotonic() - start)
            )
        return size

    def erase(self, account: str) -> None:
        self.cluster.erase(account)
        self._measured.pop(account, None)

    def seal(self, secret: bytes, owner: str) -> bytes:
        return seal(self._key, secret, owner.encode())

    def unseal(self, sealed: bytes, owner: str) -> bytes:
        try:
            return unseal(self._key, sealed, owner.encode())
        except InvalidTag:
            raise LockedError(
                f"This is not the key of that database: copy {KEY_NAME} from the folder of the "
                f"cloud that made it, or name that file in {KEY_FILE_VARIABLE}"
            ) from None

    def _unlock(self, data: Path) -> None:
        """Load the key and check it against `KEY_CHECK`, which the first process writes."""
        with self.directory.transaction():
            check = self._meta(KEY_CHECK)
            self._key = cloud_key(data, in_use=check is not None)
            if check is None:
                sql = "INSERT INTO meta (key, value) VALUES (?, ?)"
                self.directory.run(sql, KEY_CHECK, self.seal(b"", KEY_CHECK).hex())
            else:
                self.unseal(bytes.fromhex(check), KEY_CHECK)

    def _meta(self, key: str) -> str | None:
        value: str | None = self.directory.value("SELECT value FROM meta WHERE key = ?", key)
        return value

"""An account's limits, and what it has used. Both are in its replica, which all workers share."""

from typing import Annotated, Self

from pydantic import Field

from lapel.store import Store
from lapel.sync.base import Count, Message
from lapel.sync.messages import Limited, Put

MEGABYTE = 1_000_000
_RECORD_BYTES = 600  # what a record counts for besides its words: its vector, its row, its indexes
_LIMITS = "limits"
_SIZE = "counted_size"
_LONGEST_WAIT = 10.0


class Limits(Message):
    """Zero is no limit. Only those that differ from the defaults are kept."""

    megabytes: Count = 20_000
    records_a_minute: Count = 300_000
    requests_a_minute: Count | None = None
    """Of the REST API. None leaves it to the server's `--rate-limit`."""

    @classmethod
    def of(cls, store: Store) -> Self:
        return cls.model_validate_json(store.meta(_LIMITS) or "{}")

    def save(self, store: Store) -> None:
        store.set_meta(_LIMITS, self.encode().decode())


class _BucketState(Message):
    left: Annotated[float, Field(ge=0)]
    at: float


class Bucket:
    """A token bucket: a minute's worth may be spent at once, and refills at an even pace.

    Make, spend and save it in one transaction.
    """

    def __init__(self, store: Store, name: str, per_minute: int, now: float) -> None:
        self._store, self._key, self._now = store, f"rate of {name}", now
        self._per_minute = per_minute
        self.left = float(per_minute)
        if kept := store.meta(self._key):
            state = _BucketState.model_validate_json(kept)
            self.left = min(per_minute, state.left + max(0.0, now - state.at) * per_minute / 60)

    def spend(self, count: int = 1) -> int:
        """Spend up to `count` tokens, and return how many were spent."""
        spent = min(count, int(self.left))
        self.left -= spent
        return spent

    def seconds_until(self, count: int) -> float:
        return max(0.0, count - self.left) * 60 / self._per_minute

    def save(self) -> None:
        self._store.set_meta(
            self._key, _BucketState(left=self.left, at=self._now).model_dump_json()
        )


def size_of(store: Store) -> int:
    """The bytes that count towards the limit. Unlike a file's size, it falls with each erasure."""
    return store.replica.size(_RECORD_BYTES)


def weight(put: Put) -> int:
    return len(put.record.text.encode()) + _RECORD_BYTES + len(put.thumbnail or b"")


class _StoredSize(Message):
    bytes: Count
    exact_at: Count | None = None
    """The end of the change log when it was counted, if nothing has been added since."""


def estimated_size(store: Store) -> int:
    """As `size_of`, without reading every record. It may still count what has been erased."""
    kept = store.meta(_SIZE)
    return _StoredSize.model_validate_json(kept).bytes if kept else size_of(store)


class Quota:
    """What one batch may add to the account.

    An exact size reads every record, so it keeps an upper estimate, and counts only when that would
    pass the limit.
    """

    def __init__(self, store: Store, end_of_log: int) -> None:
        self.limited: Limited | None = None
        self._store, self._end_of_log = store, end_of_log
        self._limits = Limits.of(store)
        now = store.clock().timestamp()
        self._rate = Bucket(store, "sync", self._limits.records_a_minute, now)
        kept = store.meta(_SIZE)
        size = _StoredSize.model_validate_json(kept) if kept else self._counted()
        self._bytes, self._exact = size.bytes, size.exact_at == end_of_log
        self._added = self._put_off = 0

    def admits(self, growth: int) -> bool:
        megabytes, per_minute = self._limits.megabytes, self._limits.records_a_minute
        if growth > 0 and megabytes and not self._fits(growth, megabytes * MEGABYTE):
            self.limited = Limited(limit="size", allowed=megabytes)
            return False
        if per_minute and not self._rate.spend():
            self._put_off += 1
            wait = min(self._rate.seconds_until(self._put_off), _LONGEST_WAIT)
            if self.limited is None or self.limited.limit == "rate":
                self.limited = Limited(limit="rate", allowed=per_minute, wait=wait)
            return False
        self._added += max(growth, 0)
        return True

    def save(self) -> None:
        self._rate.save()
        exact_at = self._end_of_log if self._exact and not self._added else None
        size = _StoredSize(bytes=self._bytes + self._added, exact_at=exact_at)
        self._store.set_meta(_SIZE, size.model_dump_json())

    def _fits(self, growth: int, limit: int) -> bool:
        if self._bytes + self._added + growth > limit and not self._exact:
            self._bytes, self._added, self._exact = size_of(self._store), 0, True
        return self._bytes + self._added + growth <= limit

    def _counted(self) -> _StoredSize:
        return _StoredSize(bytes=size_of(self._store), exact_at=self._end_of_log)

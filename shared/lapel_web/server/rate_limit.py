"""A limit on each account's REST requests, so that one busy client cannot starve the others."""

import math
import threading
import time
from collections.abc import Callable

from fastapi import HTTPException

from lapel import Memory

_DRAWS_A_MINUTE = 120


class RateLimit:
    """A token bucket for each account. It is stored in the replica, so it holds across processes.

    Each process draws a few requests from it at a time, so that most requests need no write.
    """

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.time) -> None:
        """`per_minute` is for accounts with no limit of their own. Zero is any number."""
        self._per_minute = per_minute
        self._clock = clock
        self._drawn: dict[str, tuple[int, int]] = {}
        """For each account: the limit in force at this process's last draw, and what is left."""
        self._lock = threading.Lock()

    def spend(self, account: str, memory: Memory) -> None:
        """If the account has no request left, the answer is 429."""
        own = memory.quota.limits().requests_a_minute
        per_minute = self._per_minute if own is None else own
        if not per_minute or self._spend_drawn(account, per_minute):
            return
        with memory.transaction():
            bucket = memory.quota.bucket(f"requests by {account}", per_minute, self._clock())
            if drawn := bucket.spend(max(1, per_minute // _DRAWS_A_MINUTE)):
                bucket.save()
        if not drawn:
            wait = math.ceil(bucket.seconds_until(1))
            raise HTTPException(
                429,
                f"This account may make {per_minute:,} requests a minute: try again in {wait} s",
                {"Retry-After": str(wait)},
            )
        with self._lock:
            limit, left = self._drawn.get(account, (0, 0))
            self._drawn[account] = per_minute, drawn - 1 + left * (limit == per_minute)

    def _spend_drawn(self, account: str, per_minute: int) -> bool:
        with self._lock:
            limit, left = self._drawn.get(account, (0, 0))
            if spent := limit == per_minute and left > 0:
                self._drawn[account] = limit, left - 1
            return spent

"""A limit on each account's REST requests, so that one busy client cannot starve the others."""

import math
import threading
import time
from collections.abc import Callable

from fastapi import HTTPException


class RateLimit:
    """An account may spend a minute's requests at once. They come back at an even pace."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._left: dict[str, tuple[float, float]] = {}
        """For each account, how many requests it had left, and when."""
        self._counting = threading.Lock()

    def spend(self, account: str) -> None:
        """If the account has no request left, the answer is 429."""
        per_second = self._per_minute / 60
        with self._counting:
            now = self._clock()
            left, then = self._left.get(account, (self._per_minute, now))
            left = min(self._per_minute, left + (now - then) * per_second)
            if left >= 1:
                self._left[account] = (left - 1, now)
                return
        wait = math.ceil((1 - left) / per_second)
        raise HTTPException(
            429,
            f"This account may make {self._per_minute:,} requests a minute: try again in {wait} s",
            {"Retry-After": str(wait)},
        )

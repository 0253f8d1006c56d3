"""The replicas that one process has open."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from weakref import WeakValueDictionary

from lapel import Memory
from lapel_web import Account

MOST_OPEN = 64


class OpenReplicas:
    """An LRU cache of open accounts.

    Beyond `MOST_OPEN`, the oldest is told to `rest`, which frees its memory and files. It is not
    closed, since a thread may still hold it.
    """

    def __init__(self, open: Callable[[str], Account]) -> None:
        self._open = open
        self._lock = threading.Lock()
        self._recent: OrderedDict[str, Account] = OrderedDict()
        self._resting: WeakValueDictionary[str, Memory] = WeakValueDictionary()
        self._names: dict[str, str] = {}

    def get(self, id: str) -> Account:
        account = self._cached(id) or self._add(id, self._open(id))
        with self._lock:
            evicted = [
                self._recent.popitem(last=False) for _ in range(MOST_OPEN, len(self._recent))
            ]
            for each_id, each in evicted:
                self._resting[each_id], self._names[each_id] = each.memory, each.name
        for _, each in evicted:
            each.memory.rest()
        return account

    def ids(self) -> set[str]:
        with self._lock:
            return {*self._recent, *self._resting}

    def recent(self) -> dict[str, Memory]:
        """The replicas that are not resting. This does not count as using them."""
        with self._lock:
            return {id: account.memory for id, account in self._recent.items()}

    def close(self, id: str) -> None:
        account = self._cached(id)
        with self._lock:
            self._recent.pop(id, None)
        if account:
            account.memory.close()

    def _cached(self, id: str) -> Account | None:
        with self._lock:
            if memory := self._resting.pop(id, None):
                self._recent[id] = Account(self._names.pop(id), memory)
            if id in self._recent:
                self._recent.move_to_end(id)
            return self._recent.get(id)

    def _add(self, id: str, opened: Account) -> Account:
        """Cache `opened`, or close it if another thread opened the same account first."""
        with self._lock:
            account = self._recent.setdefault(id, opened)
        if account is not opened:
            opened.memory.close()
        return account

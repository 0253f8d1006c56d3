"""Models load when first asked for, and a long-running process lets go of those that lie idle."""

import ctypes
import gc
import inspect
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Model = TypeVar("_Model")

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # mallopt(3)


@dataclass(slots=True)
class _Loaded:
    model: Any
    last_used: float


_loaded: dict[tuple[Hashable, ...], _Loaded] = {}


def resident(load: Callable[_Arguments, _Model]) -> Callable[_Arguments, _Model]:
    """Like `functools.cache`, for a model that `unload_idle` may drop.

    Call the function at each use: a model that is still referenced cannot be freed.
    """
    loading = threading.RLock()

    @wraps(load)
    def loaded(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Model:
        key = (load, arguments, *named.items())
        if (entry := _loaded.get(key)) is None:
            with loading:
                entry = _loaded.get(key) or _Loaded(load(*arguments, **named), time.monotonic())
                _loaded[key] = entry
            return_free_memory()  # loading takes up to twice what a model keeps
        entry.last_used = time.monotonic()
        return cast(_Model, entry.model)

    return loaded


def unload_idle(seconds: float) -> int:
    """Let go of the models that nobody has asked for in that long. Returns how many."""
    since = time.monotonic() - seconds
    idle = [key for key, entry in list(_loaded.items()) if entry.last_used <= since]
    if idle:
        with _shrinking_heaps():
            for key in idle:
                _loaded.pop(key, None)
            gc.collect()
        return_free_memory()
    return len(idle)


def unload_others(load: Callable[..., object]) -> None:
    """Let go of what a `resident` function has loaded so far."""
    for key in list(_loaded):
        if key[0] is inspect.unwrap(load):
            _loaded.pop(key, None)


def return_free_memory() -> None:
    """glibc keeps what is freed in the middle of its heaps, until it is asked to give it back."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


def share_one_heap() -> None:
    """For a process that runs models in turn. Call it before it starts threads.

    glibc gives each thread a heap of its own, where no other model can reuse what one has freed.
    Those heaps are also too small for Whisper, whose every layer then faults its pages in anew.
    """
    if glibc := _glibc():
        glibc.mallopt(_ARENA_MAX, 1)
        _set_thresholds(glibc)


@contextmanager
def _shrinking_heaps() -> Iterator[None]:
    """Makes glibc shrink heaps on every free. `malloc_trim` cannot shrink other threads' heaps."""
    if glibc := _glibc():
        glibc.mallopt(_TRIM_THRESHOLD, 0)
    yield
    if glibc:
        _set_thresholds(glibc)


def _set_thresholds(glibc: ctypes.CDLL) -> None:
    """Setting one turns off glibc's tuning of both."""
    glibc.mallopt(_MMAP_THRESHOLD, 32 * 2**20)
    glibc.mallopt(_TRIM_THRESHOLD, 128 * 2**20)


@cache
def _glibc() -> ctypes.CDLL | None:
    library = ctypes.CDLL(None) if sys.platform == "linux" else None
    return library if hasattr(library, "gnu_get_libc_version") else None

"""Finding the changes that a store cannot take, so that the rest of their batch can pass."""

from collections.abc import Callable, Iterator, Sequence

from lapel.store import Store
from lapel.sync.messages import Change


def failing(
    store: Store,
    changes: Sequence[Change],
    apply: Callable[[Sequence[Change]], object],
    faults: tuple[type[Exception], ...],
) -> Iterator[str]:
    """Their ids, by halving. Nothing is kept, so call it outside any transaction."""
    try:
        with store.transaction(keep=False):
            apply(changes)
    except faults:
        if len(changes) <= 1:
            yield from (change.id for change in changes)
            return
        for half in (changes[: len(changes) // 2], changes[len(changes) // 2 :]):
            yield from failing(store, half, apply, faults)

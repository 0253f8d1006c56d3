"""Finding the changes that a store cannot take, so that the rest of their batch can pass."""

from collections.abc import Callable, Iterator, Sequence

from lapel.store import Store
from lapel.sync.messages import Change


def failing(
    store: Store,
    changes: Sequence[Change],
    apply: Callable[[Sequence[Change]], object],
    errors: tuple[type[Exception], ...],
) -> Iterator[str]:
    """Yield the ids of the changes on which `apply` raises one of `errors`, found by bisection.

    Each attempt is rolled back, so call it outside any transaction. If the store fails even with no
    changes, as an unreachable one does, that error is raised.
    """

    def attempt(some: Sequence[Change]) -> None:
        with store.transaction(keep=False):
            apply(some)

    def fails(some: Sequence[Change]) -> bool:
        try:
            attempt(some)
        except errors:
            return True
        return False

    if not fails(changes):
        return
    attempt(())
    if len(changes) > 1:
        for half in (changes[: len(changes) // 2], changes[len(changes) // 2 :]):
            yield from failing(store, half, apply, errors)
    elif fails(changes):  # again, as the store may only just have come back
        yield from (change.id for change in changes)

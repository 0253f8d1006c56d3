"""The optional packages that some simulations need."""

from collections.abc import Iterator
from contextlib import contextmanager

from lapel import LapelError
from lapel.system.extras import install_command


class MissingExtraError(LapelError):
    """An optional package is not installed."""


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Import inside this. Each extra has the name of the module that it installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != extra:
            raise
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra: run `{install_command(extra)}`"
        ) from None

"""Errors that a user can act on. Each message is one line and says what to do next."""

from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")


class LapelError(Exception):
    """The base of every error that Lapel raises on purpose."""


class InputError(LapelError, ValueError):
    """What was handed in cannot be used: empty text, a corrupt file, an unknown kind."""


class NotFoundError(LapelError, LookupError):
    """No memory has that id."""


class SettingsError(LapelError):
    """A setting is unknown or has a value that cannot be used."""


class LockedError(LapelError):
    """The key or passphrase is missing or wrong. Nothing was changed."""


class StoreError(LapelError):
    """The store cannot be opened or written."""


class NewerVersionError(StoreError):
    """The data comes from a later release of Lapel. Nothing was changed."""


class DamagedError(StoreError):
    """Part of the store cannot be read. It was left as it is."""


class BusyError(StoreError):
    """Another program has the store, in a way that rules this out. Nothing was changed."""


class ModelError(LapelError):
    """A model could not be fetched, loaded or run."""


class LlmError(ModelError):
    """The LLM endpoint gave no usable reply."""


class LlmUnavailableError(LlmError):
    """The endpoint is down, slow or refusing, so that other requests would fail as well."""


class SyncError(LapelError):
    """Pairing or syncing did not complete. Nothing is lost: try again."""


class FullError(LapelError):
    """The account has reached a limit. Nothing was stored."""


class BackupError(LapelError):
    """A backup could not be written or read. The store and the older backups are as they were."""


def attempt(work: Callable[[], _T]) -> _T | Exception:
    """Returns the result of `work`, or the unexpected error that it raised.

    A `LapelError` is raised as usual.
    """
    try:
        return work()
    except LapelError:
        raise
    except Exception as error:  # noqa: BLE001  (the caller keeps the input, and shows the failure)
        return error


def reason_for(error: Exception) -> str:
    """The message of a `LapelError`. Of any other only the type, as it may quote a memory."""
    return str(error) if isinstance(error, LapelError) else type(error).__name__

"""What each of the cloud's processes does beside answering."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from lapel import LapelError
from lapel.settings import BackupSettings
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.refinement import refine
from lapel_cloud.service.alerts import watch
from lapel_cloud.service.backup_job import BackupSchedule

_log = logging.getLogger(__name__)

_TIDY_SECONDS = 1
_CHECK_SECONDS = 10


@contextmanager
def in_background(name: str, work: Callable[[threading.Event], None]) -> Iterator[None]:
    """`work` runs until the event that it is given is set."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=[stop], name=f"lapel-{name}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def repeat(name: str, work: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    """Run `work` every `seconds`. A failure is logged when it begins or changes, not each time."""
    failure = None
    while not stop.wait(seconds):
        try:
            work()
        except LapelError as error:
            if str(error) != failure:
                _log.error("%s failed, and will be tried again: %s", name, error)
            failure = str(error)
        else:
            if failure:
                _log.warning("%s works again", name)
            failure = None


@contextmanager
def background_jobs(
    directory: Directory,
    *,
    refining: bool,
    webhook: str | None,
    database: str | None,
    backup: BackupSettings | None,
) -> Iterator[None]:
    tidy = partial(repeat, "Erasing deleted accounts", directory.erase_deleted, _TIDY_SECONDS)
    check = partial(repeat, "Checking the storage", directory.check_storage, _CHECK_SECONDS)
    ledgers = partial(repeat, "Writing the ledger", directory.keep_ledgers, _CHECK_SECONDS)
    with ExitStack() as stack:
        stack.enter_context(in_background("ledgers", ledgers))
        stack.enter_context(in_background("checking", check))
        stack.enter_context(in_background("tidying", tidy))
        if refining:
            stack.enter_context(in_background("refinement", partial(refine, directory)))
        if webhook:
            stack.enter_context(in_background("alerts", partial(watch, directory, webhook)))
        if backup:
            schedule = BackupSchedule(directory, database, backup)
            stack.enter_context(in_background("backup", partial(_back_up, schedule)))
        elif directory.settings.backup.to:
            _log.warning("backup.to in settings.toml is a hub's: give a cloud --backup-to")
        yield


def _back_up(schedule: BackupSchedule, stop: threading.Event) -> None:
    repeat("Noting a failed backup", partial(schedule.tick, stop.is_set), _TIDY_SECONDS, stop)

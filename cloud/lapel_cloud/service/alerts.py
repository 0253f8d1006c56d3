"""The webhook: it warns of a silent hub, a growing backlog or a stale backup, and holds no memory.

A change of state and its notice commit together, in the directory. So any number of processes may
watch, and a notice outlasts a restart or a receiver that is down.
"""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

import httpx

from lapel import InputError, LapelError
from lapel.memory import Clock, micros, moment, system_clock
from lapel.system.loopback import is_loopback
from lapel.types.records import new_id
from lapel_cloud.accounts.directory import Directory

_log = logging.getLogger(__name__)

SILENT_AFTER = timedelta(hours=24)
BACKLOG_WARNS_AT = timedelta(minutes=30)
BACKLOG_CLEARS_AT = timedelta(minutes=5)
STALE_AFTER = timedelta(days=7)

_PAUSE_SECONDS = 10
_REPORTS_READ_EVERY = timedelta(minutes=1)
_TIMEOUT_SECONDS = 10
_FIRST_RETRY = timedelta(minutes=1)
"""Also how long one process has a notice to itself, so it must exceed a request's timeout."""
_MOST_DOUBLINGS = 6
_GIVEN_UP_AFTER = 78  # attempts, which is three days


class Trouble(StrEnum):
    SILENT = "hub_silent"
    BACKLOG = "backlog_growing"
    BACKUP = "backup_stale"


_CLEARED = {
    Trouble.SILENT: "is syncing again",
    Trouble.BACKLOG: "has caught up with its audio",
    Trouble.BACKUP: "has a recent backup",
}


@dataclass(frozen=True, slots=True)
class _HubHealth:
    hub: str
    name: str
    account: str
    paired: datetime
    last_sync: datetime | None
    backlog: timedelta
    growing: bool
    last_backup: datetime | None

    def has(self, trouble: Trouble, now: datetime, *, had: bool) -> bool:
        if trouble is Trouble.SILENT:
            return now - (self.last_sync or self.paired) > SILENT_AFTER
        if self.has(Trouble.SILENT, now, had=had):
            return had  # its last report says nothing of the present
        if trouble is Trouble.BACKUP:
            return now - (self.last_backup or self.paired) > STALE_AFTER
        if had:
            return self.backlog > BACKLOG_CLEARS_AT
        return self.growing and self.backlog >= BACKLOG_WARNS_AT

    def notice(self, trouble: Trouble, now: datetime, *, raised: bool) -> dict[str, object]:
        what = self._warning(trouble) if raised else _CLEARED[trouble]
        return {
            "id": new_id(),
            "alert": trouble,
            "state": "warning" if raised else "cleared",
            "text": f"Lapel: the hub {self.name} of {self.account} {what}.",
            "account": self.account,
            "hub": self.hub,
            "hub_name": self.name,
            "at": now.isoformat(),
            "last_sync": self.last_sync and self.last_sync.isoformat(),
            "backlog_seconds": int(self.backlog.total_seconds()),
            "last_backup": self.last_backup and self.last_backup.isoformat(),
        }

    def _warning(self, trouble: Trouble) -> str:
        if trouble is Trouble.BACKLOG:
            minutes = self.backlog // timedelta(minutes=1)
            return f"has {minutes:,} minutes of audio waiting, and is falling further behind"
        if trouble is Trouble.SILENT:
            return f"has not synced since {self.last_sync or self.paired:%Y-%m-%d %H:%M} UTC"
        if self.last_backup:
            return f"has not been backed up since {self.last_backup:%Y-%m-%d}"
        return "has never been backed up"


def checked_url(url: str, *, allow_plain_text: bool = True) -> httpx.URL:
    """Parse the webhook's URL. No error quotes it, since it often holds a password."""
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise InputError("The webhook must be an address that starts with https:// or http://")
    if parsed.scheme == "http" and not (allow_plain_text or is_loopback(parsed.host)):
        raise InputError(
            "The webhook's address and its notices would cross the network in plain text: "
            "use https://, or add --allow-plain-text if a VPN protects them"
        )
    return parsed


def watch(directory: Directory, url: str, stop: threading.Event) -> None:
    """Check the hubs and send the notices that are due, until `stop` is set."""
    watcher, pause = AlertWatcher(directory, url), 0
    while not stop.wait(pause):
        pause = _PAUSE_SECONDS
        try:
            watcher.look()
            while not stop.is_set() and watcher.send_next():
                pass
        except LapelError as error:
            _log.warning("The hubs' health cannot be checked: %s", error)


class AlertWatcher:
    def __init__(self, directory: Directory, url: str, clock: Clock = system_clock) -> None:
        self._directory = directory
        self._database = directory.database
        self._url = checked_url(url)
        self._clock = clock
        self._read: dict[str, tuple[int, datetime]] = {}
        """For each account: the sum of `last_sync` when its reports were last read, and when."""

    def look(self) -> None:
        """Queue a notice for each warning that has begun or ended."""
        self._read_new_reports()
        if self._changes():
            with self._database.transaction():
                for (
                    health,
                    trouble,
                    raised,
                ) in self._changes():  # another process may have been first
                    self._announce(health, trouble, raised)

    def send_next(self) -> bool:
        """Send the next notice that is due, in order for each hub. True if one was delivered."""
        if not self._next_due():
            return False
        with self._database.transaction():
            if not (due := self._next_due()):
                return False
            id, body, attempts = due
            retry = self._clock() + _FIRST_RETRY * 2 ** min(attempts, _MOST_DOUBLINGS)
            sql = "UPDATE notices SET attempts = attempts + 1, not_before = ? WHERE id = ?"
            self._database.run(sql, micros(retry), id)
        failure, last = self._post(body), attempts + 1 >= _GIVEN_UP_AFTER
        if failure:
            consequence = "its notice is given up" if last else "it will be tried again"
            _log.warning("The webhook %s, so %s", failure, consequence)
        if last or not failure:
            self._database.run("DELETE FROM notices WHERE id = ?", id)
        return not failure

    def _read_new_reports(self) -> None:
        now = self._clock()
        for account, syncs in self._database.rows(
            "SELECT account, sum(last_sync) FROM hubs WHERE last_sync IS NOT NULL GROUP BY account"
        ):
            read = self._read.get(account)
            if read and (read[0] == syncs or abs(now - read[1]) < _REPORTS_READ_EVERY):
                continue
            self._read[account] = (syncs, now)
            try:
                self._keep_reports(account)
            except LapelError as error:  # one replica must not hide the trouble of the others
                _log.warning("The reports of account %s cannot be read: %s", account, error)

    def _keep_reports(self, account: str) -> None:
        for hub, report in self._directory.account(account).memory.sync.reports().items():
            backlog = int(min(report.backlog_seconds, 2**31 - 1))
            # A hub's clock may run ahead, and no backup is later than the report of it.
            backup = report.last_backup and max(0, micros(min(report.last_backup, report.at)))
            self._database.run(
                "INSERT INTO vitals (hub, backlog, backlog_before, last_backup) "
                "SELECT id, ?, ?, ? FROM hubs WHERE id = ? ON CONFLICT (hub) DO UPDATE SET "
                "backlog_before = vitals.backlog, backlog = excluded.backlog, "
                "last_backup = excluded.last_backup WHERE vitals.backlog != excluded.backlog "
                "OR vitals.last_backup IS DISTINCT FROM excluded.last_backup",
                *(backlog, backlog, backup, hub),
            )

    def _changes(self) -> list[tuple[_HubHealth, Trouble, bool]]:
        """Each warning that has begun (True) or ended (False) since it was last announced."""
        now, active = self._clock(), set(self._database.rows("SELECT hub, trouble FROM warnings"))
        changes = []
        for health in self._hub_healths():
            for trouble in Trouble:
                had = (health.hub, trouble.value) in active
                if health.has(trouble, now, had=had) != had:
                    changes.append((health, trouble, not had))
        return changes

    def _hub_healths(self) -> Iterator[_HubHealth]:
        for hub, name, account, paired, synced, backlog, before, backup in self._database.rows(
            "SELECT hubs.id, hubs.name, accounts.name, paired, last_sync, coalesce(backlog, 0), "
            "coalesce(backlog_before, 0), last_backup FROM hubs "
            "JOIN accounts ON accounts.id = hubs.account LEFT JOIN vitals ON vitals.hub = hubs.id"
        ):
            yield _HubHealth(
                *(hub, name, account, moment(paired)),
                last_sync=None if synced is None else moment(synced),
                backlog=timedelta(seconds=backlog),
                growing=backlog > before,
                last_backup=None if backup is None else moment(backup),
            )

    def _announce(self, health: _HubHealth, trouble: Trouble, raised: bool) -> None:
        begin = "INSERT INTO warnings (hub, trouble) VALUES (?, ?)"
        end = "DELETE FROM warnings WHERE hub = ? AND trouble = ?"
        self._database.run(begin if raised else end, health.hub, trouble)
        notice = health.notice(trouble, self._clock(), raised=raised)
        place = self._database.value("SELECT coalesce(max(place), 0) + 1 FROM notices")
        self._database.run(
            "INSERT INTO notices (place, id, hub, body) VALUES (?, ?, ?, ?)",
            *(place, notice["id"], health.hub, json.dumps(notice)),
        )

    def _next_due(self) -> tuple[str, str, int] | None:
        now = self._clock()
        # A retry that is further off than any back-off was set by a clock that ran ahead.
        furthest = now + _FIRST_RETRY * 2 ** (_MOST_DOUBLINGS + 1)
        rows = self._database.rows(
            "SELECT id, body, attempts FROM notices WHERE not_before NOT BETWEEN ? AND ? "
            "AND place IN (SELECT min(place) FROM notices GROUP BY hub) ORDER BY place LIMIT 1",
            *(micros(now) + 1, micros(furthest)),
        )
        return rows[0] if rows else None

    def _post(self, body: str) -> str | None:
        """Send a notice. Returns what went wrong, if anything, without the URL."""
        request = httpx.stream(
            "POST",
            self._url,
            content=body,
            headers={"Content-Type": "application/json"},
            timeout=_TIMEOUT_SECONDS,
            follow_redirects=False,
            trust_env=False,
        )
        try:
            with _unlogged(self._url), request as response:
                return None if response.is_success else f"answered HTTP {response.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            return f"cannot be reached ({type(error).__name__})"


@contextmanager
def _unlogged(url: httpx.URL) -> Iterator[None]:
    """Keep the URL out of the log. httpx logs that of each request, if its level allows."""

    def allowed(record: logging.LogRecord) -> bool:
        return url.host not in record.getMessage()

    logger = logging.getLogger("httpx")
    logger.addFilter(allowed)
    try:
        yield
    finally:
        logger.removeFilter(allowed)

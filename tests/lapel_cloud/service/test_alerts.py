"""The webhook, against a real HTTP server."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lapel import InputError
from lapel.sync.health import Health, keep_report
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.service.alerts import AlertWatcher, watch
from lapel_cloud.service.manager import running_cloud
from tests.support.clouds import WAIT

SECRET = "T0KEN-in-the-path"


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/{SECRET}"
        self.status, self.paths, self.taken, self.called = 200, [], [], threading.Event()

    def news(self):
        taken, self.taken = self.taken, []
        return [(notice["alert"], notice["state"]) for notice in taken]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.paths.append(self.path)
        if self.server.status == 200:
            self.server.taken.append(body)
        if self.server.status:  # otherwise it hangs up
            self.send_response(self.server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
        self.server.called.set()

    def log_message(self, *ignored):
        pass


class Site:
    """A cloud with one hub, and a clock that the test moves."""

    def __init__(self, data, database, url):
        self.now = datetime(2025, 3, 9, 12, tzinfo=UTC)
        self.open = lambda: Directory(data, database=database, clock=lambda: self.now)
        self.directory, self.database, self.url = self.open(), database, url
        self.directory.add_account("ana")
        self.hub = self.directory.hubs.pair(self.directory.invite("ana"), "127.0.0.1", 1).hub

    def report(self, **health):
        keep_report(self.directory.memory("ana").store, self.hub, Health(**health))
        self.directory.hubs.note_sync(self.hub)

    def look(self, directory=None, **later):
        """As a process that has just started."""
        self.now += timedelta(**later)
        watcher = AlertWatcher(directory or self.directory, self.url, lambda: self.now)
        watcher.look()
        while watcher.send_next():
            pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["sqlite", "postgresql"])
def site(request, tmp_path, receiver):
    database = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    site = Site(tmp_path / "cloud", database, receiver.url)
    with site.directory:
        yield site


def test_a_silent_hub_is_announced_once_by_many_processes_and_so_is_its_return(site, receiver):
    site.report()
    site.look(hours=23)
    assert receiver.news() == []
    site.now += timedelta(days=30)
    with site.open() as one, site.open() as two, ThreadPoolExecutor() as pool:
        list(pool.map(site.look, [one, two, one, two]))
    site.look(hours=1)
    (notice,) = receiver.taken
    assert (notice["account"], notice["hub"]) == ("ana", site.hub)
    assert notice["text"].endswith("of ana has not synced since 2025-03-09 12:00 UTC.")
    assert receiver.news() == [("hub_silent", "warning")]
    site.report(last_backup=site.now)
    site.look()
    assert receiver.news() == [("hub_silent", "cleared")]


def test_a_backlog_warns_only_if_it_grows_and_clears_only_when_it_is_nearly_gone(site, receiver):
    heard = []
    for minutes in (90, 60, 10, 20, 40, 50, 20, 35, 1):
        site.report(backlog_seconds=minutes * 60)
        site.look(minutes=10)
        heard += [(minutes, *news) for news in receiver.news()]
    assert heard == [(40, "backlog_growing", "warning"), (1, "backlog_growing", "cleared")]


def test_a_backup_is_stale_after_a_week_even_if_there_never_was_one(site, receiver):
    heard, backup = [], None
    for day in range(1, 19):
        site.now += timedelta(days=1)
        backup = site.now if day == 10 else backup
        site.report(last_backup=backup)
        site.look()
        heard += [(day, state) for alert, state in receiver.news() if alert == "backup_stale"]
    assert heard == [(8, "warning"), (10, "cleared"), (18, "warning")]


def test_notices_wait_in_order_for_a_failing_receiver_and_its_address_is_not_logged(
    site, receiver, caplog
):
    caplog.set_level(logging.INFO)
    receiver.status = 307
    site.look(days=2)
    site.report()
    for receiver.status, seconds, tries in [(500, 59, 1), (500, 1, 2), (0, 119, 2), (0, 1, 3)]:
        site.look(seconds=seconds)
        assert receiver.paths == [f"/{SECRET}"] * tries
    receiver.status = 200
    site.look(minutes=4)
    assert receiver.news() == [("hub_silent", "warning"), ("hub_silent", "cleared")]
    assert "HTTP 307" in caplog.text and "cannot be reached" in caplog.text
    assert SECRET not in caplog.text


def test_the_manager_warns(site, receiver):
    with running_cloud(site.directory.data, database=site.database, webhook=receiver.url):
        assert receiver.called.wait(WAIT)
    assert receiver.news() == [("hub_silent", "warning")]


def test_the_loop_warns_until_it_is_stopped_and_a_revoked_hub_is_not_missed(site, receiver):
    revoked = site.directory.hubs.pair(site.directory.invite("ana"), "127.0.0.1", 1).hub
    site.directory.hubs.revoke(revoked)
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        watching = pool.submit(watch, site.directory, receiver.url, stop)
        receiver.called.wait(20)
        stop.set()
        watching.result()
    assert [notice["hub"] for notice in receiver.taken] == [site.hub]


@pytest.mark.parametrize(
    "url", [SECRET, f"ftp://127.0.0.1/{SECRET}", f"http://127.0.0.1:x/{SECRET}"]
)
def test_a_bad_address_is_refused_without_being_quoted(tmp_path, url):
    with Directory(tmp_path) as directory, pytest.raises(InputError) as refusal:
        AlertWatcher(directory, url)
    assert SECRET not in str(refusal.value)

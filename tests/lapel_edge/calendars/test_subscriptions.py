import logging
import ssl
from datetime import UTC, datetime

import pytest

from lapel import InputError, Memory
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.restore import restore
from lapel_edge.calendars import fetch
from lapel_edge.calendars.subscriptions import EVERY, Subscriptions
from tests.support.calendars import SECRET, calendar, event, publishing
from tests.support.certificates import Authority
from tests.support.forensics import hub_pages

REVIEW = calendar(event("r", "Budget review"))
MARCH = datetime(2026, 3, 1, tzinfo=UTC), datetime(2026, 4, 1, tzinfo=UTC)


def titles(memory):
    return [each.title for each in memory.events(*MARCH)]


def test_the_commands_never_show_the_address(lapel, home, caplog):
    caplog.set_level(logging.DEBUG)
    with publishing(REVIEW) as server:
        runs = [lapel("calendar", "add", server.address, "--name", "work") for _ in range(2)]
        server.status = 302
        runs += [lapel("calendar", "refresh"), lapel("calendar", "list", "--json")]
    runs += [lapel("calendar", "remove", "work"), lapel("calendar", "remove", "work")]
    assert [each.status for each in runs] == [0, 1, 1, 0, 0, 1]
    assert runs[3].json[0]["events"] == 1
    assert SECRET not in f"{runs} {caplog.text}"
    assert SECRET.encode() not in hub_pages(home)
    assert b"budget" not in hub_pages(home)


def test_it_is_fetched_when_due_and_a_failure_changes_nothing(home):
    now = [MARCH[0]]
    with publishing(REVIEW) as server, Memory.open(home, clock=lambda: now[0]) as memory:
        subscriptions = Subscriptions(memory)
        subscriptions.add(server.address)
        for body, expected in (
            (b"<html>Sign in</html>", "Budget review"),
            (calendar(event("l", "Launch")), "Launch"),
        ):
            server.body, before = body, server.requests
            subscriptions.tick()
            now[0] += EVERY
            subscriptions.tick()
            assert (titles(memory), server.requests) == ([expected], before + 1)
            assert bool(subscriptions.all()[0].problem) == body.startswith(b"<")


def test_a_restore_does_not_bring_back_one_that_was_removed(home, tmp_path):
    with publishing(REVIEW) as server, Memory.open(home, clock=lambda: MARCH[0]) as memory:
        subscriptions = Subscriptions(memory)
        subscriptions.add(server.address, "work")
        server.body = calendar(event("l", "Launch"))
        subscriptions.add(server.address.replace(SECRET, "other"), "club")
        result = back_up(memory, tmp_path / "backups")
        subscriptions.remove("work")
    restore(result.backup.path, result.new_key, home, replace=True)
    assert SECRET.encode() not in hub_pages(home)
    with Memory.open(home) as memory:
        assert [each.name for each in Subscriptions(memory).all()] == ["club"]
        assert titles(memory) == ["Launch"]


def test_webcal_is_https_with_a_checked_certificate(tmp_path, monkeypatch):
    authority, tls = Authority(tmp_path / "ca"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*authority.issue())
    with publishing(REVIEW, tls) as server:
        with pytest.raises(InputError, match="certificate"):
            fetch.fetch(server.address)
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        assert fetch.fetch(server.address) == REVIEW
        with publishing(REVIEW) as plain:
            server.status, server.location = 302, plain.address
            with pytest.raises(InputError, match="not https"):
                fetch.fetch(server.address)
            assert plain.requests == 0


def test_limits(monkeypatch):
    with publishing(b"x" * (fetch.MAX_BYTES + 1)) as server:
        with pytest.raises(InputError, match="20 MB"):
            fetch.fetch(server.address)
        monkeypatch.setattr(fetch, "MOST_SECONDS", 0.1)
        server.released.clear()
        with pytest.raises(InputError, match="too long"):
            fetch.fetch(server.address)


@pytest.mark.parametrize(
    "text", ["", "work.ics", "file:///work.ics", "http://a.invalid/x", "https://"]
)
def test_what_is_no_address(text):
    with pytest.raises(InputError, match="starts with"):
        fetch.checked_address(text)

"""Passwords, tokens and the Settings page, on a hub and on both kinds of cloud."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from lapel import Memory
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.web.backend import CloudBackend, backend_router
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_web import create_app
from lapel_web.auth import hashes, passwords
from lapel_web.auth.api_tokens import TokenScope
from lapel_web.auth.throttle import WINDOW, ThrottledError, network_of
from tests.support.forms import PASSWORD, choose_password, is_logged_in, submit

everywhere = pytest.mark.parametrize("server", ["hub", "cloud", "postgresql"], indirect=True)
on_a_hub = pytest.mark.parametrize("server", ["hub"], indirect=True)
in_a_cloud = pytest.mark.parametrize("server", ["cloud"], indirect=True)
in_both_clouds = pytest.mark.parametrize("server", ["cloud", "postgresql"], indirect=True)


class Clock:
    now = datetime(2026, 3, 3, 12, tzinfo=UTC)

    def __call__(self):
        return self.now


@dataclass
class Server:
    apps: list
    """A cloud has two, as two processes would."""
    logins: HubLogins | Directory
    clock: Clock

    def link(self):
        whose = ["ana"] * isinstance(self.logins, Directory)
        return self.logins.password_link(*whose, "http://testserver")

    def client(self, address="10.0.0.1", process=0):
        app = self.apps[process % len(self.apps)]
        return TestClient(app, headers={"Accept": "text/html"}, client=(address, 1))

    def owner(self):
        client = self.client()
        assert choose_password(client, self.link()).url.path == "/"
        return client

    def api(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return TestClient(self.apps[0], "http://testserver/api/v1", headers=headers)


@pytest.fixture
def server(request, home, tmp_path):
    clock = Clock()
    with ExitStack() as stack:
        if request.param == "hub":
            memory = stack.enter_context(Memory.open(home, clock=clock))
            yield Server([hub_app(memory, None, lambda: True)], HubLogins(memory), clock)
            return
        url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
        both = [
            stack.enter_context(Directory(tmp_path / "cloud", database=url, clock=clock))
            for _ in range(2)
        ]
        both[0].add_account("ana")
        apps = [
            create_app(
                d,
                premises=CloudBackend(d, 6000),
                routers=[backend_router(d, None)],
                receipts=d.form_receipts,
            )
            for d in both
        ]
        yield Server(apps, both[0], clock)


@pytest.fixture
def quick_refusals(monkeypatch):
    """Spares the dozens of hashes of one wrong guess, "wrong". The rest are really checked."""
    real = passwords.verify_password
    monkeypatch.setattr(
        passwords, "verify_password", lambda p, kept: p != "wrong" and real(p, kept)
    )


def log_in(client, password=PASSWORD, name="ana"):
    return submit(client, "/login", name=name, password=password)


def make_token(owner, name, scope, **more):
    page = submit(owner, "/settings", "/settings/tokens", name=name, scope=scope, **more)
    return re.search(r'id="secret">(\w+)<', page.text)[1]


@everywhere
def test_a_link_is_spent_by_setting_the_password_which_ends_other_sessions(server):
    old, spare, link, new = server.owner(), server.link(), server.link(), server.client()
    preview = server.client("10.0.0.9")
    assert preview.head(link).status_code == preview.get(link).status_code == 200
    assert not is_logged_in(preview)
    for first, second in (("short", "short"), ("a" * 12, "a" * 12), (PASSWORD, "mistyped")):
        assert submit(new, link, password=first, again=second).status_code == 400
    assert is_logged_in(old)

    assert choose_password(new, link, "cafe\u0301 on the corner").url.path == "/"
    assert is_logged_in(new) and not is_logged_in(old)
    assert preview.get(link).status_code == preview.get(spare).status_code == 403
    assert log_in(old).status_code == 403
    assert log_in(old, "caf\xe9 on the corner").url.path == "/"

    late = server.link()
    server.clock.now += timedelta(minutes=61)
    assert preview.get(late).status_code == 403


@in_a_cloud
def test_cookies_are_guarded_and_the_login_forms_need_their_token(server):
    link = server.link().replace("http:", "https:")
    client, other = (TestClient(server.apps[0], "https://testserver") for _ in range(2))
    fields = {"name": "ana", "password": PASSWORD, "again": PASSWORD}
    csrf = re.search(r'"csrf" value="(\w+)"', client.get(link).text)[1]
    for address in (link, "/login"):
        assert client.post(address, data=fields).status_code == 403
        assert other.post(address, data=fields | {"csrf": csrf}).status_code == 403
        foreign = {"Sec-Fetch-Site": "same-site"}
        assert (
            client.post(address, data=fields | {"csrf": csrf}, headers=foreign).status_code == 403
        )
    cookies = choose_password(client, link).history[0].headers.get_list("set-cookie")
    assert len(cookies) == 2
    assert all({"HttpOnly", "SameSite=lax", "Secure"} <= set(c.split("; ")) for c in cookies)
    assert server.logins.database.value("SELECT hash FROM passwords").startswith("$argon2id$")


@pytest.mark.parametrize("server", ["hub", "cloud"], indirect=True)
def test_no_form_works_without_its_token(server):
    owner = server.owner()
    pages = "".join(owner.get(path).text for path in ("/settings", "/devices"))
    actions = {*re.findall(r'method="post" action="([^"#]+)', pages), "/settings/tokens/revoke"}
    hub = isinstance(server.logins, HubLogins)
    actions |= {"/devices/remove", "/vault/0"} if hub else {"/devices/revoke"}
    assert len(actions) >= 8
    for action in actions:
        assert "out of date" in owner.post(action).text
        assert server.client().post(action).url.path == "/login"


@in_a_cloud
def test_an_unknown_name_is_answered_and_throttled_like_a_known_one(server, quick_refusals):
    server.owner()
    server.logins.add_account("ben")  # who has no password yet
    client = server.client("10.0.0.2")
    answers = [log_in(client, "not the one", name) for name in ("ana", "ben", "zoe")]
    names_and_nonces = re.compile('"(ana|ben|zoe)"|[0-9a-f]{32}')
    assert len({(a.status_code, names_and_nonces.sub("", a.text)) for a in answers}) == 1
    for name in ("ana", "zoe"):
        tries = [log_in(server.client(f"10.1.0.{n}"), "wrong", name) for n in range(30)]
        assert [each.status_code for each in tries] == [403] * 29 + [429]
    assert log_in(client, "", "\0\U0001f600" * 500).status_code == 403


@pytest.mark.parametrize("server", ["hub", "postgresql"], indirect=True)
def test_strangers_are_throttled_and_cannot_lock_the_owner_out(server, quick_refusals):
    owner, newcomer = server.owner(), server.client("10.0.0.7")
    submit(owner, "/settings", "/logout")
    for address in ("10.0.0.1", "10.0.0.2", "10.0.0.3"):
        clients = [server.client(address, process) for process in range(2)]
        tries = [log_in(clients[n % 2], "wrong").status_code for n in range(11)]
        assert tries == [403] * 10 + [429]
    server.clock.now += timedelta(minutes=5)
    barred = log_in(newcomer)
    assert (barred.status_code, barred.headers["Retry-After"]) == (429, "600")
    assert log_in(owner).url.path == "/", "a browser that has logged in before is let in"
    server.clock.now += WINDOW - timedelta(minutes=5)
    assert log_in(newcomer).url.path == "/"


def test_an_ipv6_network_counts_as_one_address():
    assert network_of("2001:db8::1") == network_of("2001:db8::2:3") != network_of("2001:db8:1::1")
    assert network_of("::ffff:10.0.0.1") == "10.0.0.1" != network_of("::ffff:10.0.0.2")


@on_a_hub
def test_guesses_at_once_wait_in_a_short_line_and_all_count(server, monkeypatch):
    server.owner()
    entered, go = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(passwords, "verify_password", lambda *_: entered.release() or not go.wait())

    def guess():
        return server.logins.passwords.log_in("browsers", "", "wrong", "10.0.0.2", "")

    with ThreadPoolExecutor(hashes.MOST_WAITING) as pool:
        waiting = [pool.submit(guess) for _ in range(hashes.MOST_WAITING)]
        try:
            assert all(entered.acquire(timeout=60) for _ in waiting)
            with pytest.raises(ThrottledError, match="at once"):
                guess()
        finally:
            go.set()
    assert guess() is guess() is None
    with pytest.raises(ThrottledError, match="wrong passwords"):
        guess()


@in_a_cloud
def test_changing_the_password_takes_the_old_one(server):
    owner, other = server.owner(), server.client()
    log_in(other)
    new = {"password": "another long one", "again": "another long one"}
    assert submit(owner, "/settings", "/settings/password", current="x", **new).status_code == 403
    changed = submit(owner, "/settings", "/settings/password", current=PASSWORD, **new)
    assert "password is changed" in changed.text and not is_logged_in(other)
    assert log_in(other, "another long one").url.path == "/"


@everywhere
def test_tokens_are_shown_once_and_mint_none_stronger(server):
    owner = server.owner()
    secret = make_token(owner, "laptop", "write")
    again = submit(owner, "/settings", "/settings/tokens", name="laptop", scope="write")
    assert again.status_code == 400 and secret not in again.text + owner.get("/settings").text

    api = server.api(secret)
    assert api.post("/tokens", json={"private": True}).status_code == 403
    assert api.post("/tokens", json={"scope": "admin"}).status_code == 400
    made = api.post("/tokens", json={"name": "reader"}).json()
    reader = server.api(made["token"])
    listed = reader.get("/tokens").json()["items"]
    assert {"name": "reader", "scope": "read", "private": False} in listed
    assert reader.post("/tokens", json={"scope": "write"}).status_code == 403
    assert reader.delete("/tokens/laptop").status_code == 403
    assert api.delete("/tokens/browsers").status_code == 404
    assert api.delete("/tokens/reader").status_code == 204
    submit(owner, "/settings", "/settings/tokens/revoke", name="laptop")
    assert api.get("/tokens").status_code == reader.get("/tokens").status_code == 401


@on_a_hub
def test_a_hubs_scopes(server):
    owner, logins = server.owner(), server.logins
    private = make_token(owner, "assistant", "write", private="true")
    assert logins.by_token(private).private
    assert server.api(private).post("/tokens", json={"private": True}).status_code == 201
    reader, pusher = (
        logins.add_token(None, scope)[1] for scope in (TokenScope.READ, TokenScope.PUSH)
    )
    assert not logins.by_token(reader).private
    assert server.api(reader).post("/frames", content=b"x").status_code == 403
    assert server.api(pusher).post("/tokens", json={"scope": "push"}).status_code == 401


@on_a_hub
def test_a_secret_is_shown_once_for_the_password_and_guesses_run_out(server, quick_refusals):
    owner, memory = server.owner(), server.logins.account("").memory
    turn, *_ = memory.add("The door code is 482193.")
    (entry,) = memory.records("vault")
    path = f"/vault/{entry.id}"
    assert "482193" not in owner.get("/vault").text + owner.get(f"{path}?password={PASSWORD}").text
    assert owner.get(f"/vault/{turn.id}").status_code == 404
    assert server.client().get("/vault").url.path == "/login"

    shown = submit(owner, path, password=PASSWORD)
    assert "482193" in shown.text and shown.headers["Cache-Control"] == "no-store"
    assert owner.send(shown.request).text == shown.text  # a second tap
    owner.get(re.search(r"/shown/\w+", shown.text)[0])
    reloaded = owner.send(shown.request)
    assert reloaded.status_code == 400 and "482193" not in reloaded.text
    tries = [submit(owner, path, password=each) for each in [*["wrong"] * 5, PASSWORD]]
    assert [each.status_code for each in tries] == [403] * 5 + [429]
    assert len(memory.vault.reveals()) == 1


@on_a_hub
def test_the_pages_undo_a_mask_for_the_password_and_set_and_undo_the_rest(server):
    owner, memory = server.owner(), server.logins.account("").memory
    assert submit(owner, "/settings", "/settings/name", name="?").status_code == 400
    assert "name is saved" in submit(owner, "/settings", "/settings/name", name="Sunny").text
    (turn,) = memory.add("The door code is 482193, on the <b>sunny</b> side.")
    (entry,), (name,) = memory.records("vault"), memory.records("core")
    listed = owner.get("/vault").text
    assert "The door code is" in listed and "Current" in listed and "<b>" not in listed
    for id in (entry.id, name.id):
        path, before = f"/vault/{id}/unmask", memory.get(turn.id).text
        assert submit(owner, path, password="wrong").status_code == 403
        assert memory.get(turn.id).text == before
        assert "The words are back" in submit(owner, path, password=PASSWORD).text
    assert memory.get(turn.id).text == "The door code is 482193, on the <b>sunny</b> side."

    memory.make_private(turn.id)
    assert "Not private…" in owner.get(f"/memories/{turn.id}").text
    assert "no longer private" in submit(owner, f"/memories/{turn.id}/release").text
    assert not memory.get(turn.id).private


@on_a_hub
def test_an_export_has_core_on_request_and_the_vault_for_the_password(server):
    owner, memory = server.owner(), server.logins.account("").memory
    memory.add(["I am allergic to peanuts.", "The door code is 482193.", "The ladder is outside."])

    def export(**fields):
        return submit(owner, "/settings", "/settings/export", **{"format": "jsonl", **fields})

    plain = export()
    assert "attachment" in plain.headers["Content-Disposition"]
    assert all(json.loads(line) for line in plain.text.splitlines())
    assert "ladder" in plain.text and "peanuts" not in plain.text and "482193" not in plain.text
    private = export(private="true").text
    assert "peanuts" in private and "482193" not in private
    assert export(vault="true").status_code == 403
    assert export(vault="true", password="not it").status_code == 403
    assert "482193" in export(vault="true", password=PASSWORD).text
    assert export(format="markdown").content.startswith(b"PK")
    assert export(format="doc").status_code == 400


@in_both_clouds
def test_hubs_are_invited_listed_and_revoked_within_one_account(server):
    directory, owner = server.logins, server.owner()
    ana, ben = server.api(make_token(owner, "a", "write")), server.api(directory.add_account("ben"))
    hub = directory.hubs.pair(ana.post("/pairing-codes").json()["code"], "here", 1).hub
    (listed,) = ana.get("/devices").json()["items"]
    assert (listed["id"], listed["state"], listed["sync_lag_seconds"]) == (hub, "waiting", None)
    assert "Waiting for its first sync" in owner.get("/devices").text
    assert ben.get("/devices").json() == {"items": []}
    assert ben.delete(f"/hubs/{hub}").status_code == ben.delete("/tokens/a").status_code == 404
    assert ana.post("/tokens", json={"scope": "push"}).status_code == 400
    assert ana.delete(f"/hubs/{hub}").status_code == 204
    assert directory.hubs.ids() == set()


@in_both_clouds
def test_deleting_the_account_takes_its_name_and_password(server):
    owner = server.owner()
    exported = submit(owner, "/settings", "/settings/export", format="ical")
    assert exported.text.startswith("BEGIN:VCALENDAR")

    def delete(name, password):
        return submit(owner, "/settings", "/settings/delete", name=name, password=password)

    assert (delete("Ana?", PASSWORD).status_code, delete("ana", "no").status_code) == (400, 403)
    assert "account is erased" in delete("ana", PASSWORD).text
    assert server.logins.names() == {}
    server.logins.add_account("ana")
    assert log_in(owner).status_code == 403

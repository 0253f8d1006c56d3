"""OAuth's rules, on both databases. Each request may reach another of two web processes."""

import hashlib
import re
from base64 import urlsafe_b64encode
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from html import unescape
from itertools import cycle

import httpx
import pytest
from fastapi.testclient import TestClient

from lapel_cloud.accounts import grants
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.web import oauth
from lapel_cloud.web.backend import CloudBackend
from lapel_web import create_app
from tests.lapel_cloud.backups.test_backups import back_up, database, new_key, restore
from tests.support.replicas import turn

__all__ = ["database"]

URL, CALLBACK = "https://lapel.example", "https://assistant.example/back?tenant=1"
VERIFIER = "v" * 50
CHALLENGE = urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def app_of(directory, url=URL):
    assistants = oauth.CloudAssistants(directory, url)
    backend = CloudBackend(directory, 0)
    return create_app(directory, premises=backend, assistants=assistants, routers=[oauth.router])


def hidden_fields(page):
    found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
    return {name: unescape(value) for name, value in found}


class Cloud:
    def __init__(self, stack, data, url):
        self.now = datetime.now(UTC)
        opened = [Directory(data, database=url, clock=lambda: self.now) for _ in range(2)]
        self.directory, _ = map(stack.enter_context, opened)
        self._apps = cycle(map(app_of, opened))

    def web(self, **options):
        return TestClient(next(self._apps), URL, **options)

    def browser(self, name="ana"):
        (browser := self.web()).get(self.directory.login_link(name, URL))
        return browser

    def register(self, address="192.0.2.1", **changes):
        wanted = {"client_name": "Helper", "redirect_uris": [CALLBACK]} | changes
        return self.web(client=(address, 1)).post("/register", json=wanted)

    def ask(self, browser, client, **changes):
        query = {
            "client_id": client["client_id"],
            "redirect_uri": CALLBACK,
            "response_type": "code",
            "code_challenge": CHALLENGE,
            "state": 'a "b" &c',
            "scope": "read write offline_access",
            "resource": f"{URL}/mcp",
        }
        return browser.get("/authorize", params=query | changes)

    def answer(self, client, name="ana", asking=None, **fields):
        """The query with which the browser goes back to the assistant."""
        browser = self.browser(name)
        form = hidden_fields(self.ask(browser, client, **asking or {}))
        page = browser.post("/authorize", data=form | {"answer": "allow"} | fields)
        return httpx.URL(unescape(re.search(r'url=([^"]+)', page.text)[1])).params

    def token(self, client, **fields):
        login = {key: client[key] for key in ("client_id", "client_secret") if key in client}
        return self.web().post("/token", data=login | fields).json()

    def exchange(self, client, code, **changes):
        fields = {"code": code, "code_verifier": VERIFIER, "redirect_uri": CALLBACK} | changes
        return self.token(client, grant_type="authorization_code", **fields)

    def refresh(self, client, tokens, **fields):
        spent = tokens["refresh_token"]
        return self.token(client, grant_type="refresh_token", refresh_token=spent, **fields)

    def connect(self, name="ana", **answer):
        client = self.register().json()
        return client, self.exchange(client, self.answer(client, name, **answer)["code"])

    def mcp(self, tokens, method="tools/list", web=None, **params):
        headers = {
            "Authorization": f"Bearer {tokens['access_token']}",
            "Accept": "application/json, text/event-stream",
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return (web or self.web()).post("/mcp", json=message, headers=headers)

    def tools(self, tokens):
        listed = self.mcp(tokens).json().get("result", {"tools": []})
        return {tool["name"] for tool in listed["tools"]}


@pytest.fixture(params=["embedded", "postgresql"])
def cloud(request, data, database):
    with ExitStack() as stack:
        cloud = Cloud(stack, data, database(request.param))
        cloud.api_token, _ = map(cloud.directory.add_account, ("ana", "ben"))
        yield cloud


def test_a_grant_only_reads_unless_both_sides_want_more(cloud):
    client, tokens = cloud.connect()
    assert tokens["scope"] == "read" and {"search", "remember"} & cloud.tools(tokens) == {"search"}
    assert cloud.refresh(client, tokens, scope="read write")["error"] == "invalid_scope"
    assert cloud.connect(asking={"scope": "read"}, may_write="true")[1]["scope"] == "read"

    client, tokens = cloud.connect(may_write="true")
    assert "remember" in cloud.tools(tokens) & cloud.tools({"access_token": cloud.api_token})
    for path in ("/api/v1/memories", "/v1/ping/"):
        bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
        assert cloud.web().get(path, headers=bearer).status_code == 401
    moved = TestClient(app_of(cloud.directory, "https://other.example"))
    assert cloud.mcp(tokens, web=moved).status_code == 401
    narrowed = cloud.refresh(client, tokens, scope="read")
    assert {"search", "remember"} & cloud.tools(narrowed) == {"search"}
    assert cloud.refresh(client, tokens)["error"] == "invalid_grant", "a retry cannot ask for more"
    assert "remember" in cloud.tools(cloud.refresh(client, narrowed))


def test_a_code_needs_its_client_verifier_and_resource_and_works_once(cloud):
    client, other = cloud.register().json(), cloud.register().json()
    back = cloud.answer(client)
    assert (back["state"], back["iss"], back["tenant"]) == ('a "b" &c', URL, "1")
    for changes, error in [
        ({"code_verifier": "w" * 50}, "invalid_grant"),
        ({"redirect_uri": "https://assistant.example/other"}, "invalid_request"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"client_secret": other["client_secret"]}, "invalid_client"),
        ({"client_secret": ""}, "invalid_client"),
        ({"client_id": "\0"}, "invalid_client"),
    ]:
        assert cloud.exchange(client, back["code"], **changes)["error"] == error
    assert cloud.exchange(other, back["code"])["error"] == "invalid_grant"
    tokens = cloud.exchange(client, back["code"], resource="https://LAPEL.example:443/")
    assert cloud.tools(tokens)

    database = cloud.directory.database
    stored = repr([database.rows(f"SELECT * FROM {table}") for table in database.tables()])
    held = back["code"], client["client_secret"], tokens["access_token"]
    assert not [each for each in (*held, *tokens["refresh_token"].split(".")) if each in stored]

    assert cloud.exchange(client, back["code"])["error"] == "invalid_grant"
    assert not cloud.tools(tokens)
    late = cloud.answer(client)["code"]
    cloud.now += grants.CODE_LIFETIME
    assert cloud.exchange(client, late)["error"] == "invalid_grant"


def test_tokens_rotate_and_expire_and_a_spent_one_ends_the_grant(cloud):
    client, first = cloud.connect()
    cloud.now += grants.ACCESS_LIFETIME
    assert not cloud.tools(first)
    assert cloud.refresh(cloud.register().json(), first)["error"] == "invalid_grant"
    second = cloud.refresh(client, first)
    assert cloud.refresh(client, first) == second and cloud.tools(second), "its reply was lost"
    cloud.now += grants.REFRESH_RACE
    assert cloud.refresh(client, first)["error"] == "invalid_grant" and not cloud.tools(second)
    assert cloud.refresh(client, second)["error"] == "invalid_grant"

    client, idle = cloud.connect()
    cloud.now += grants.GRANT_LIFETIME
    assert cloud.refresh(client, idle)["error"] == "invalid_grant"


def test_a_grant_is_one_accounts_and_ends_with_it(cloud):
    cloud.directory.memory("ana").store.put(turn("Look, a zeppelin."))
    (_, anas), (_, bens) = cloud.connect("ana"), cloud.connect("ben")
    for tokens in anas, bens:
        found = cloud.mcp(tokens, "tools/call", name="search", arguments={"query": "zeppelin"})
        assert ("zeppelin" in found.text) == (tokens is anas)
    (grant,) = cloud.directory.grants.of(cloud.directory.id_of("ana"))
    for name in "ben", "ana":
        browser = cloud.browser(name)
        form = hidden_fields(browser.get("/settings")) | {"id": grant.id}
        browser.post("/settings/assistants/revoke", data=form).raise_for_status()
        assert bool(cloud.tools(anas)) == (name == "ben")
    cloud.directory.delete_account("ben")
    assert cloud.mcp(bens).status_code == 401


@pytest.mark.parametrize("method", ["none", "client_secret_basic"])
def test_an_assistant_gives_its_grant_back(cloud, method):
    client = cloud.register(token_endpoint_auth_method=method).json()
    named = {"client_id": client["client_id"]}
    auth = (client["client_id"], client["client_secret"]) if method != "none" else None
    form = {"grant_type": "authorization_code", "code_verifier": VERIFIER, "redirect_uri": CALLBACK}
    for kind in "access_token", "refresh_token":
        code = {"code": cloud.answer(client)["code"]}
        tokens = cloud.web().post("/token", data=form | named | code, auth=auth).json()
        assert cloud.tools(tokens)
        cloud.web().post("/revoke", data=named | {"token": tokens[kind]}, auth=auth)
        assert not cloud.tools(tokens)


def test_consent_needs_a_login_the_form_and_a_valid_request(cloud):
    client, browser = cloud.register(client_name="<b>Helper").json(), cloud.browser()
    assert cloud.ask(cloud.web(), client).url.path == "/login"
    page = cloud.ask(browser, client)
    assert "&lt;b&gt;Helper" in page.text and "assistant.example" in page.text
    form = hidden_fields(page) | {"answer": "allow"}
    assert browser.post("/authorize", data=form | {"csrf": ""}).status_code == 403
    for changes in [
        {"redirect_uri": "https://other.example/"},
        {"client_id": "unknown"},
        {"code_challenge": ""},
        {"code_challenge_method": "plain"},
        {"response_type": "token"},
        {"resource": "https://other.example/mcp"},
        {"resource": "no address"},
    ]:
        form = hidden_fields(cloud.ask(browser, client)) | {"answer": "allow"}
        sent = browser.post("/authorize", data=form | changes)
        for refused in cloud.ask(browser, client, **changes), sent:
            assert refused.status_code == 400 and "http-equiv" not in refused.text
            assert 'href="https://other' not in refused.text
    assert cloud.answer(client, answer="deny")["error"] == "access_denied"
    assert not cloud.directory.database.value("SELECT count(*) FROM oauth_grants")


def test_registration_is_bounded_and_never_pushes_out_an_allowed_client(cloud, monkeypatch):
    for uris in (
        ["http://assistant.example/"],
        ["javascript:alert(1)"],
        ["https://assistant.example/#part"],
        ["https://claude.ai@assistant.example/"],
        [CALLBACK + "x" * 500],
        [CALLBACK] * 11,
        None,
    ):
        assert cloud.register(redirect_uris=uris).json()["error"] == "invalid_redirect_uri"
    for name in "x" * 81, "two\nlines", "\u202eright to left":
        assert cloud.register(client_name=name).json()["error"] == "invalid_client_metadata"
    assert cloud.register(redirect_uris=["http://[::1]:5/", "http://localhost/"]).status_code == 201

    def count():
        return cloud.directory.database.value("SELECT count(*) FROM oauth_clients")

    monkeypatch.setattr(grants, "MOST_UNUSED_CLIENTS", 3)
    monkeypatch.setattr(grants, "MOST_NEW_CLIENTS", 5)
    client, tokens = cloud.connect()
    cloud.web().post("/revoke", data=client | {"token": tokens["access_token"]})
    assert [cloud.register().status_code for _ in range(6)] == [201] * 6 and count() == 1 + 3
    assert all(cloud.register(f"192.0.2.{n}") for n in range(2, 9)) and count() == 1 + 5
    cloud.now += timedelta(days=2)
    assert cloud.register() and count() == 1 + 1 and cloud.answer(client)["code"]


@pytest.mark.parametrize("kind", ["embedded", "postgresql"])
def test_no_restore_brings_back_a_revoked_grant_or_a_spent_token(kind, data, database):
    url = database(kind)
    with ExitStack() as stack:
        cloud = Cloud(stack, data, url)
        cloud.directory.add_account("ana")
        client, tokens = cloud.connect()
        key, path = new_key(data, url), back_up(data, url=url)
        (grant,) = cloud.directory.grants.of(cloud.directory.id_of("ana"))
        cloud.directory.grants.revoke(grant.account, grant.id)
    restore(path, data, key, "--replace", url=(url := database(kind)))
    with ExitStack() as stack:
        cloud = Cloud(stack, data, url)
        assert not cloud.tools(tokens) and cloud.refresh(client, tokens)["error"] == "invalid_grant"
        assert cloud.tools(cloud.exchange(client, cloud.answer(client)["code"]))

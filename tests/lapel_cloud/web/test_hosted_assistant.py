"""The SDK's own OAuth client and Chromium, against a cloud behind a real nginx."""

import asyncio
import ssl
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import httpx
import httpx2
import pytest
from fastapi import FastAPI
from fastapi.responses import PlainTextResponse
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.sync_api import expect

from lapel_cloud.service.manager import running_cloud
from tests.lapel_cloud.web.test_proxy import ca, client, nginx, ports
from tests.support.browsers import PHONE, fits, follow
from tests.support.clouds import WAIT
from tests.support.forms import PASSWORD
from tests.support.replicas import turn

__all__ = ["ca", "nginx", "ports"]


class Assistant:
    """The SDK's `TokenStorage`, and what a hosted assistant does around it."""

    def __init__(self, url, ca, serve_app, threads):
        self.tokens = self._client = None
        self.sent_to, self._answers = Queue(), Queue()
        self._url, self._ca, self._threads = url, ca, threads
        app = FastAPI()

        @app.get("/back")
        def back(code: str, state: str, iss: str):
            self._answers.put(AuthorizationCodeResult(code=code, state=state, iss=iss))
            return PlainTextResponse("Connected")

        metadata = OAuthClientMetadata(
            client_name="Helper", redirect_uris=[f"{serve_app(app)}/back"]
        )
        self._auth = OAuthClientProvider(f"{url}/mcp", metadata, self, self._redirect, self._answer)

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self._client

    async def set_client_info(self, client):
        self._client = client

    async def _redirect(self, url):
        self.sent_to.put(url)

    async def _answer(self):
        return await asyncio.to_thread(self._answers.get, timeout=3 * WAIT)

    def let_its_token_lapse(self):
        self._auth.context.token_expiry_time = 1

    def search(self):
        """A future, since Playwright has this thread's event loop."""
        return self._threads.submit(asyncio.run, self._search())

    async def _search(self):
        trust = ssl.create_default_context(cafile=self._ca.file)
        async with (
            httpx2.AsyncClient(auth=self._auth, verify=trust, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(f"{self._url}/mcp", http_client=http)) as session,
        ):
            assert "remember" not in {tool.name for tool in (await session.list_tools()).tools}
            found = await session.call_tool("search", {"query": "zeppelin or kayak"})
            return [each["text"] for each in found.structured_content["memories"]]


@pytest.fixture
def cloud(data, nginx, ports):
    with running_cloud(data, **ports) as cloud:
        for name, text in ("ana", "Look, a zeppelin."), ("ben", "Look, a kayak."):
            cloud.directory.add_account(name)
            cloud.directory.passwords.set(cloud.directory.id_of(name), PASSWORD)
            cloud.directory.memory(name).store.put(turn(text))
        yield cloud


def allow(page, assistant, log_in_as=None):
    """What the owner does while the assistant waits. Returns what it then finds."""
    found = assistant.search()
    page.goto(address := assistant.sent_to.get(timeout=WAIT))
    if log_in_as:
        page.get_by_label("Account name").fill(log_in_as)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
    expect(page.locator("main")).to_contain_text(httpx.URL(address).params["redirect_uri"])
    expect(page.get_by_label("Also let it add notes")).not_to_be_checked()
    assert fits(page)
    page.get_by_role("button", name="Allow").click()
    expect(page.locator("body")).to_have_text("Connected")
    return found.result(3 * WAIT)


def test_an_owner_connects_an_assistant_and_revokes_it(cloud, ca, browser, serve_app):
    def status(token):
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        with client(ca) as http:
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
            return http.post(f"{cloud.url}/mcp", json=message, headers=headers).status_code

    options = {"ignore_https_errors": True, "viewport": {"width": PHONE, "height": 800}}
    with (
        ThreadPoolExecutor() as threads,
        browser.new_context(**options) as anas_browser,
        browser.new_context(**options) as bens_browser,
    ):
        anas, bens = (Assistant(cloud.url, ca, serve_app, threads) for _ in range(2))
        page = anas_browser.new_page()
        assert allow(page, anas, "ana") == ["Look, a zeppelin."]
        assert allow(bens_browser.new_page(), bens, "ben") == ["Look, a kayak."]

        first = anas.tokens
        cloud.directory.database.run("UPDATE oauth_grants SET issued = 0")
        assert status(first.access_token) == 401
        for assistant in anas, bens:
            assistant.let_its_token_lapse()
            assert assistant.search().result(WAIT) and assistant.sent_to.empty()
        assert anas.tokens.refresh_token != first.refresh_token

        page.goto(f"{cloud.url}/settings")
        follow(page, "Revoke Helper", "button")
        follow(page, "Yes, revoke it", "button")
        expect(page.locator("#assistants")).to_contain_text("No assistant is connected")
        assert (status(anas.tokens.access_token), status(bens.tokens.access_token)) == (401, 200)
        anas.let_its_token_lapse()
        assert allow(page, anas) == ["Look, a zeppelin."]  # its refresh fails, so it asks again

        cloud.directory.database.run("UPDATE oauth_grants SET expires = 0")
        assert status(anas.tokens.access_token) == 401
        anas.let_its_token_lapse()
        assert allow(page, anas) == ["Look, a zeppelin."]

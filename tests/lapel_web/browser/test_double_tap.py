"""Every form that a walk through the pages finds, tapped twice on a phone with a slow link."""

import asyncio
import re
from datetime import timedelta
from html import unescape
from itertools import cycle

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect
from starlette.middleware import Middleware

from lapel import Memory, Turn
from lapel.types.inputs import Document
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.service.manager import running_cloud
from lapel_cloud.web import oauth
from lapel_cloud.web.backend import CloudBackend, backend_router
from lapel_edge import uplink
from lapel_edge.voices.print_store import VoiceBook
from lapel_edge.voices.prints import VoicePrint
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_web import create_app
from tests.lapel_cloud.web.test_oauth import CHALLENGE, VERIFIER
from tests.support.browsers import PHONE
from tests.support.calendars import calendar, publishing
from tests.support.direct_sync import DirectHub
from tests.support.forms import PASSWORD
from tests.support.inboxes import ntfy_server
from tests.support.talk import LINES, START, ScriptedReader, talk

REFUSALS = [400, 403, 404, 409]
LAST = re.compile(r"/(forget|revoke|unpair|unmask|remove|merge|keep|undo|delete|settings/name)")
"""These take away what other forms need."""
VERY_LAST = ("/logout", "/settings/delete")
DOWNLOAD = "/settings/export"
"""It changes nothing, and leaves its page open."""
TYPED = {"name": "ana", "text": "I parked on level three.", "password": PASSWORD}
FORM = re.compile(r'<form [^>]*method="post" action="([^"]+)"')
LINK = re.compile(r'<a [^>]*href="(/[^"#]*)')
ON_BOTH = (
    *("/notes", "/memories/*/edit", "/memories/*/forget", "/forget", "/settings/password"),
    *("/commitments/*", "/commitments/*/edit", "/review/*", "/review/*/edit", "/review/keep"),
    *("/settings/tokens", "/settings/tokens/revoke", "/logout"),
)
ON_A_HUB = (
    *("/devices/pair", "/vault/*", "/calendar/add", "/calendar/remove"),
    *("/review/voices/name", "/review/voices/dismiss"),
    *("/voices/name", "/voices/undo", "/voices/delete"),
    *("/notifications/add", "/notifications/test", "/notifications/schedule"),
    *("/notifications/remove", "/notifications/feed", "/notifications/feed/revoke"),
)
FILL_IN = """(button, typed) => {
    const form = button.form;
    for (let each = form; (each = each.parentElement?.closest("details")); ) each.open = true;
    form.closest("[popover]")?.showPopover();
    for (const field of form.querySelectorAll("input, textarea")) {
        if (field.type === "password") field.value = typed.password;
        else if (field.name === "person") field.value = "Marlowe"; // no other form changes them
        else if (field.name in typed && field.type !== "hidden") field.value = typed[field.name];
        else if (field.required && !field.value && field.type !== "file") field.value = "x";
    }
    form.noValidate = true;
    button.scrollIntoView({block: "center", behavior: "instant"});
    const box = button.getBoundingClientRect();
    return [form.getAttribute("action"), box.x + box.width / 2, box.y + box.height / 2];
}"""


class SlowLink:
    """Gives each request to the next app, and holds a form's answer until it is sent again."""

    def __init__(self, *apps):
        self.sent, self.runs, self.answers = 0, 0, []
        self._apps = cycle(apps)
        for app in apps:
            app.user_middleware.append(Middleware(self._counting))

    def _counting(self, app):
        async def counted(scope, receive, send):
            self.runs += scope.get("method") == "POST"
            await app(scope, receive, send)

        return counted

    async def __call__(self, scope, receive, send):
        if scope.get("method") != "POST":
            return await next(self._apps)(scope, receive, send)
        self.sent += 1
        messages = []

        async def hold(message):
            messages.append(message)

        await next(self._apps)(scope, receive, hold)
        self.answers.append(messages)
        for _ in range(3000):
            if len(self.answers) < 2:
                await asyncio.sleep(0.01)
        for message in messages:
            await send(message)


def double_tap(page, link, button, typed=None):
    """Returns the status of the one answer."""
    action, x, y = button.evaluate(FILL_IN, TYPED | (typed or {}))
    link.sent, link.runs, link.answers = 0, 0, []
    with page.expect_event("load"):
        page.touchscreen.tap(x, y)
        for _ in range(100):
            page.wait_for_timeout(150)
            if link.sent:
                break
        page.touchscreen.tap(x, y)
    assert len(link.answers) == 2 and link.runs == 1, action
    assert link.answers[0] == link.answers[1], action
    return link.answers[0][0]["status"]


def kind_of(address):
    return re.sub(r"[\w-]*\d[\w-]*", "*", re.split("[?#]", address)[0])


def forms_in(html):
    return [kind_of(action) for action in FORM.findall(html)]


def find_forms(fetch):
    """A page for each kind of form, from a walk that fetches a few pages of each kind."""
    forms, waiting, opened = {}, ["/"], {}
    while waiting:
        address = unescape(waiting.pop(0))
        alike = opened.setdefault(kind_of(address), set())
        if address not in alike and len(alike) < (12 if kind_of(address) == "/memories/*" else 1):
            alike.add(address)
            html = fetch(address)
            forms |= {kind: address for kind in forms_in(html) if kind not in forms}
            waiting += LINK.findall(html)
    return forms


def tap_all(page, link, site, typed):
    """Also taps the forms that an answer shows, or adds to its page. Returns each one's status."""

    def fetch(address):
        return page.request.get(site + address).body().decode(errors="replace")

    def tap(kind):
        form = page.locator("form[method=post]").nth(forms_in(page.content()).index(kind))
        button = form.locator("button:not([type=button])").first
        statuses[kind] = double_tap(page, link, button, typed.get(kind))

    statuses, forms = {DOWNLOAD: 200}, find_forms(fetch)
    while waiting := [each for each in forms if each not in statuses]:
        kind = min(waiting, key=lambda each: (each in VERY_LAST, bool(LAST.search(each))))
        if kind not in forms_in(page.content()):
            page.goto(site + forms[kind])
        if "/login" in forms_in(page.content()):
            tap("/login")
            continue
        tap(kind)
        if kind not in VERY_LAST:
            forms = dict.fromkeys(forms_in(fetch(forms[kind])), forms[kind]) | forms
        while new := [e for e in forms_in(page.content()) if e not in forms | statuses]:
            tap(new[0])
    return statuses


def assert_acted(statuses, kinds):
    assert {kind: statuses.get(kind) for kind in kinds if statuses.get(kind, 404) >= 400} == {}


def first_visit(open_page, link, address, scripts=True):
    page = open_page(address, PHONE, REFUSALS, has_touch=True, java_script_enabled=scripts)
    assert double_tap(page, link, page.locator("form button")) == 303
    expect(page.get_by_role("button", name="Log out")).to_be_visible()
    return page


def cloud_app(directory):
    return create_app(
        directory,
        premises=CloudBackend(directory, 0),
        assistants=oauth.CloudAssistants(directory, None),
        routers=[oauth.router, backend_router(directory, None)],
        receipts=directory.form_receipts,
    )


@pytest.fixture
def memory(home):
    with Memory.open(home, components=ScriptedReader().components) as opened:
        yield opened


@pytest.fixture
def week(memory, day):
    chores = [("me", f"Could you clean the {each}?") for each in ("car", "oven", "sink", "loft")]
    memory.add(talk((*LINES, *chores)))
    memory.consolidate()
    for n, name in enumerate(("Carl", "Dora", "Emil"), 1):
        (turn,) = memory.add(Turn(f"Hello, my name is {name}.", f"voice-{n}"))
        VoiceBook(memory).add_turn(turn.id, VoicePrint(np.eye(256, dtype=np.float32)[n], 5))
    memory.add(Turn("Marlowe lives in Oxbow.", at=START - timedelta(days=30)))
    memory.add("I am allergic to peanuts.")
    memory.add_document(Document("Rent is due on the first.", "Lease"))
    tomorrow = memory.now() + timedelta(days=1)
    memory.coverage.mute_range(tomorrow, tomorrow + timedelta(hours=1))


def test_on_a_hub(week, memory, serve_app, open_page, tmp_path):
    site = serve_app(link := SlowLink(hub_app(memory, None, lambda: True)))
    page = first_visit(open_page, link, HubLogins(memory).password_link(site))
    with (
        running_cloud(tmp_path / "cloud") as cloud,
        ntfy_server() as ntfy,
        publishing(calendar()) as published,
    ):
        cloud.directory.add_account("ana")
        typed = {
            "/devices/pair": {"url": cloud.url, "code": cloud.directory.invite("ana")},
            "/notifications/add": {"address": ntfy.address},
            "/calendar/add": {"address": published.address},
        }
        statuses = tap_all(page, link, site, typed)
    assert_acted(statuses, (*ON_BOTH, *ON_A_HUB))
    assert len(ntfy.messages) == published.requests == 1


def test_without_scripts_in_a_cloud_whose_taps_reach_two_servers(
    week, memory, serve_app, open_page, tmp_path
):
    with running_cloud(tmp_path / "cloud") as cloud, Directory(tmp_path / "cloud") as other:
        cloud.directory.add_account("ana")
        uplink.pair(memory, cloud.url, cloud.directory.invite("ana"))
        uplink.sync(memory)
        site = serve_app(link := SlowLink(cloud_app(cloud.directory), cloud_app(other)))
        page = first_visit(open_page, link, other.password_link("ana", site), scripts=False)
        statuses = tap_all(page, link, site, {})
        page.close()
    assert_acted(statuses, (*ON_BOTH, "/devices/invite", "/login", "/settings/delete"))


def test_an_assistant_is_allowed_once_and_revoked(tmp_path, serve_app, open_page):
    with Directory(tmp_path / "cloud") as directory, Directory(tmp_path / "cloud") as other:
        directory.add_account("ana")
        site = serve_app(link := SlowLink(app := cloud_app(directory), cloud_app(other)))
        page = first_visit(open_page, link, directory.password_link("ana", site))
        assistant, back = TestClient(app, site), f"{site}/static/lapel.svg"
        wanted = {"redirect_uris": [back], "token_endpoint_auth_method": "none"}
        client = assistant.post("/register", json=wanted).json()
        asked = {"client_id": client["client_id"], "redirect_uri": back}
        query = asked | {"response_type": "code", "code_challenge": CHALLENGE}
        page.goto(str(httpx.URL(f"{site}/authorize", params=query)))
        assert double_tap(page, link, page.get_by_role("button", name="Allow")) == 200
        page.wait_for_url(f"{back}?*")
        proof = {"code": httpx.URL(page.url).params["code"], "code_verifier": VERIFIER}
        exchange = asked | proof | {"grant_type": "authorization_code"}
        assert assistant.post("/token", data=exchange).is_success
        page.goto(f"{site}/settings")
        assert double_tap(page, link, page.locator("#assistants form .danger")) == 303
        expect(page.locator("#assistants")).to_contain_text("No assistant is connected")
        page.close()


def test_forget_requests_are_answered_once(tmp_path, memory, serve_app, open_page):
    answers = {"Quillon": "Forget for good", "Marlowe": "Keep it, and show it again"}
    turns = memory.add([f"{name} lives in Oxbow." for name in answers])
    for turn in turns:
        memory.make_private(turn.id)
    site = serve_app(link := SlowLink(hub_app(memory, None, lambda: True)))
    page = first_visit(open_page, link, HubLogins(memory).password_link(site))
    with Directory(tmp_path / "cloud") as directory:
        directory.add_account("ana")
        hub = DirectHub(memory, directory, "ana")
        hub.sync(directory)
        for name, answer in answers.items():
            directory.memory("ana").forget(person=name)
            hub.sync(directory)
            page.goto(f"{site}/forget-requests")
            for label in ("Show what would go", answer):
                assert double_tap(page, link, page.get_by_role("button", name=label)) < 400
    assert [bool(memory.find(each.id)) for each in turns] == [False, True]

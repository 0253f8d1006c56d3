"""Every form that a walk through the pages finds, tapped twice on a phone with a slow link."""

import asyncio
import re
from datetime import timedelta
from itertools import cycle

import pytest
from playwright.sync_api import expect
from starlette.middleware import Middleware

from lapel import Turn
from lapel.types.inputs import Document
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.service.manager import running_cloud
from lapel_cloud.web.backend import CloudBackend, backend_router
from lapel_edge import uplink
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_web import create_app
from tests.support.browsers import PHONE
from tests.support.forms import PASSWORD

REFUSALS = [400, 403, 404, 409]
LAST = ("/forget", "/revoke", "/unpair", "/unmask", "/remove", "/merge", "/settings/name")
"""These take away what other forms need."""
VERY_LAST = ("/logout", "/settings/delete")
TYPED = {"name": "ana", "text": "I parked on level three."}
FORMS = """() => [...document.querySelectorAll("form[method=post]")].map(
    (form) => form.getAttribute("action"))"""
LINKS = """() => [...document.querySelectorAll("a[href^='/']")].map(
    (link) => link.getAttribute("href"))"""
FILL_IN = """(form, typed) => {
    for (let each = form; (each = each.parentElement?.closest("details")); ) each.open = true;
    form.closest("[popover]")?.showPopover();
    for (const field of form.querySelectorAll("input, textarea")) {
        if (field.type === "password") field.value = typed.password;
        else if (field.name in typed && field.type !== "hidden") field.value = typed[field.name];
        else if (field.required && !field.value) field.value = "x";
    }
    form.noValidate = true;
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
        for _ in range(1000):
            if len(self.answers) < 2:
                await asyncio.sleep(0.01)
        for message in messages:
            await send(message)


def double_tap(page, link, form, typed):
    """Returns the status of the one answer."""
    action = form.get_attribute("action")
    form.evaluate(FILL_IN, TYPED | typed | {"password": PASSWORD})
    button = form.locator("button:not([type=button])").first
    button.evaluate("button => button.scrollIntoView({block: 'center'})")
    box = button.bounding_box()
    link.sent, link.runs, link.answers = 0, 0, []
    with page.expect_event("load"):
        for sent in (1, 2):
            page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            for _ in range(50 * (sent == 1)):
                page.wait_for_timeout(200)
                if link.sent:
                    break
    first, second = link.answers
    assert link.runs == 1 and first == second, action
    return first[0]["status"]


def kind_of(address):
    return re.sub(r"[\w-]*\d[\w-]*", "*", re.split("[?#]", address)[0])


def find_forms(page, site):
    """A page for each kind of form, from a walk that opens a few pages of each kind."""
    forms, waiting, opened = {}, ["/"], {}
    while waiting:
        address = waiting.pop(0).partition("#")[0]
        alike = opened.setdefault(kind_of(address), set())
        if address in alike or len(alike) >= (12 if kind_of(address) == "/memories/*" else 1):
            continue
        alike.add(address)
        if "html" not in page.request.get(site + address).headers.get("content-type", ""):
            continue
        page.goto(site + address)
        for action in page.evaluate(FORMS):
            forms.setdefault(kind_of(action), address)
        waiting += page.evaluate(LINKS)
    forms.pop("/settings/export", None)  # a download changes nothing, and leaves its page open
    return sorted(forms.items(), key=lambda e: (e[0] in VERY_LAST, any(x in e[0] for x in LAST)))


def tap_all(page, link, site, typed):
    """Also taps the forms that only an answer shows. Returns each one's status."""
    statuses, forms = {}, find_forms(page, site)
    known = {"/settings/export", *(kind for kind, _ in forms)}

    def tap(wanted):
        for place, action in enumerate(page.evaluate(FORMS)):
            if wanted(kind := kind_of(action)) and kind not in statuses:
                form = page.locator("form[method=post]").nth(place)
                statuses[kind] = double_tap(page, link, form, typed)
                return tap(lambda each: each not in known)

    for kind, address in forms:
        page.goto(site + address)
        tap(lambda each: each == "/login")
        tap(kind.__eq__)
    return statuses


def first_visit(open_page, link, address, scripts):
    page = open_page(address, PHONE, REFUSALS, has_touch=True, java_script_enabled=scripts)
    assert double_tap(page, link, page.locator("form"), {}) == 303
    expect(page.get_by_role("button", name="Log out")).to_be_visible()
    return page


@pytest.fixture
def week(memory, day):
    memory.add([Turn("Hello there.", "voice-1"), Turn("I am allergic to peanuts.")])
    memory.add_document(Document("Rent is due on the first.", "Lease"))
    tomorrow = memory.now() + timedelta(days=1)
    memory.coverage.mute_range(tomorrow, tomorrow + timedelta(hours=1))


@pytest.mark.parametrize("scripts", [True, False])
def test_on_a_hub(week, memory, serve_app, open_page, tmp_path, scripts):
    site = serve_app(link := SlowLink(hub_app(memory, None, lambda: True)))
    page = first_visit(open_page, link, HubLogins(memory).password_link(site), scripts)
    with running_cloud(tmp_path / "cloud") as cloud:
        cloud.directory.add_account("ana")
        typed = {"url": cloud.url, "code": cloud.directory.invite("ana")}
        statuses = tap_all(page, link, site, typed)
    named = ("/notes", "/memories/*/forget", "/forget", "/devices/pair", "/settings/password")
    assert [statuses[each] for each in named] == [303] * len(named)
    assert statuses["/settings/tokens"] == statuses["/vault/*"] == 200


def test_in_a_cloud_whose_taps_reach_two_servers(week, memory, serve_app, open_page, tmp_path):
    def app(directory):
        backend, routers = CloudBackend(directory, 0), [backend_router(directory, None)]
        return create_app(
            directory, premises=backend, routers=routers, receipts=directory.form_receipts
        )

    with running_cloud(tmp_path / "cloud") as cloud, Directory(tmp_path / "cloud") as other:
        cloud.directory.add_account("ana")
        uplink.pair(memory, cloud.url, cloud.directory.invite("ana"))
        uplink.sync(memory)
        site = serve_app(link := SlowLink(app(cloud.directory), app(other)))
        page = first_visit(open_page, link, other.password_link("ana", site), scripts=False)
        statuses = tap_all(page, link, site, {})
        page.close()
    assert statuses["/devices/invite"] == statuses["/settings/tokens"] == 200
    assert statuses["/notes"] == statuses["/login"] == statuses["/settings/delete"] == 303

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from lapel import Turn
from lapel_edge.web.hub_pages import hub_pages_router
from lapel_web import create_app, login_url
from tests.support.browsers import PHONE, follow
from tests.support.calendars import SECRET, calendar, event, publishing


@pytest.fixture
def app(logins, memory):
    return create_app(logins, on_hub=True, routers=[hub_pages_router(memory)])


def test_a_calendar_is_followed_names_a_conversation_and_is_removed(
    open_page, site, logins, memory
):
    now = memory.now()
    times = [f"{now + timedelta(minutes=each):%Y%m%dT%H%M%SZ}" for each in (-10, 20)]
    more = "ATTENDEE;CN=Ana Silva:mailto:ana@example.com", "LOCATION:Room 4", "RRULE:FREQ=WEEKLY"
    memory.add([Turn("The numbers look fine.", "me", now), Turn("Then we hire.", "voice-1", now)])
    page = open_page(login_url(site, logins.link("sam")), PHONE, statuses=[400])
    page.goto(f"{site}/calendar")
    with publishing(calendar(event("r", "Budget <b>review", *times, *more, zone=None))) as server:
        for server.status in (404, 200):
            page.get_by_label("Address").fill(server.address)
            page.get_by_label("Name").fill("My work")
            follow(page, "Follow it", "button")
            expect(page.get_by_role("alert")).to_have_count(int(server.status == 404))
            assert SECRET not in page.content()
    follow(page, "Budget <b>review")
    follow(page, "Today")
    expect(page.get_by_role("heading", name="Budget <b>review Likely")).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text("likely with Ana Silva")
    follow(page, "Budget <b>review")
    page.goto(f"{site}/calendar")
    page.get_by_role("button", name="Remove My work").click()
    follow(page, "Yes, remove it", "button")
    expect(page.get_by_text("No events.")).to_be_visible()

import httpx
import pytest
from fastapi.testclient import TestClient
from icalendar import Calendar
from playwright.sync_api import expect

from lapel_edge.notifications.addresses import Notifications
from lapel_edge.notifications.feed import ToDoFeed
from lapel_edge.web import hub_app
from lapel_edge.web.hub_pages import hub_pages_router
from lapel_web import create_app, login_url
from tests.support.browsers import PHONE, fits, follow
from tests.support.inboxes import PASSWORD, TOPIC, ntfy_server


@pytest.fixture
def app(logins, memory):
    return create_app(logins, on_hub=True, routers=[hub_pages_router(memory)])


def test_notifications_are_set_up_tested_and_ended(open_page, site, logins, memory):
    memory.add("Remind me to call the <b>plumber tomorrow.")
    page = open_page(login_url(site, logins.link("sam")), PHONE, statuses=[400])
    page.goto(f"{site}/calendar")
    follow(page, "Notifications")
    expect(page.locator("#preview")).to_contain_text("<b>plumber")
    with ntfy_server() as ntfy:
        for address in (f"ntfy://{PASSWORD}", f"{ntfy.address}?template=x.json", ntfy.address):
            page.get_by_role("textbox", name="Address").fill(address)
            follow(page, "Add it", "button")
            expect(page.get_by_role("alert")).to_have_count(int(address != ntfy.address))
            assert PASSWORD not in page.content() and TOPIC not in page.content()
        for ntfy.status in (403, 200):
            follow(page, "Test ntfy", "button")
            expect(
                page.get_by_role("alert" if ntfy.status == 403 else "status")
            ).to_be_in_viewport()
        assert len(ntfy.messages) == 1
    page.get_by_label("Time of the digest").fill("21:30")
    page.get_by_role("checkbox", name="Reminders").uncheck()
    follow(page, "Save", "button")
    saved = Notifications(memory).schedule().to_json()
    assert saved == {"digest": "21:30", "week": "Sunday", "reminders": None, "brief": 15}
    follow(page, "Make the feed", "button")
    feed = page.locator("#feed-address").inner_text()
    assert fits(page) and "plumber" in httpx.get(feed).text
    follow(page, "Done")
    page.goto(f"{site}/shared")
    expect(page.locator("main")).not_to_contain_text("Nothing has left this hub")
    expect(page.locator(".notice")).to_contain_text(["go to ntfy", "your feed"])
    follow(page, "your feed")
    for name, verb in (("the feed", "Revoke"), ("ntfy", "Remove")):
        page.get_by_role("button", name=f"{verb} {name}").click()
        follow(page, f"Yes, {verb.lower()} it", "button")
    assert httpx.get(feed).status_code == 404 and Notifications(memory).addresses() == []


def test_the_feeds_address_reads_to_dos_and_does_nothing_else(memory):
    memory.add(["Remind me to call the plumber tomorrow.", "Ana lives in Porto."])
    client = TestClient(hub_app(memory, None, lambda: True))
    old, new = (ToDoFeed(memory).create("http://testserver") for _ in range(2))
    response = client.get(new)
    (event,) = Calendar.from_ical(response.content).walk("VEVENT")
    assert "plumber" in event["summary"] and "Porto" not in response.text
    assert response.headers["content-type"].startswith("text/calendar")
    assert [client.get(each).status_code for each in (old, "/feeds/é/to-dos.ics")] == [404, 404]
    client.headers["Authorization"] = f"Bearer {new.split('/')[-2]}"
    assert client.get("/api/v1/memories").status_code == 401
    assert client.post("/mcp", json={}).status_code == 401

"""Today, the timeline and asking, in real Chromium."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from lapel import Turn
from lapel.store.intervals import IntervalKind
from lapel_web import login_url
from tests.support.browsers import DESKTOP, PHONE, fits, follow, poll, tab_to


@pytest.fixture
def log_in(open_page, site, logins):
    return lambda width, **options: open_page(login_url(site, logins.link("sam")), width, **options)


def test_the_week_and_editing_a_to_do_on_a_phone(day, memory, log_in):
    page = log_in(PHONE)
    follow(page, "Week")
    expect(page.locator("#recap")).to_contain_text("Tue 3")
    follow(page, "Edit: I will send Ben")
    page.get_by_label("Who is to do it").fill("Ben")
    page.get_by_label("Due").fill("2099-01-05")
    follow(page, "Save", "button")
    expect(page.locator("#theirs + ul")).to_contain_text("Due 5 Jan 2099")
    assert "week=1" in page.url and len(memory.commitments(owner="Ben")) == 1


def test_a_day_on_a_laptop_by_keyboard(day, memory, log_in, site):
    page = log_in(DESKTOP)
    slides = page.get_by_role("checkbox", name="slides")
    tab_to(page, slides)
    for done in (True, False):
        page.keyboard.press("Space")
        expect(slides).to_be_checked(checked=done)
        expect(slides).to_be_focused()
        assert memory.commitments(done=True)[0].done == done

    tab_to(page, page.get_by_label("Add a note"))
    page.keyboard.type("I parked on level three")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Noted")
    expect(page.locator("#latest")).to_contain_text("I parked on level three")

    page.goto(f"{site}/timeline?day=2026-03-10")
    tab_to(page, page.get_by_role("link", name="Tuesday 3 March 2026: afternoon"))
    page.keyboard.press("Enter")
    expect(page.locator(".transcript .chip")).to_have_text("door code")

    follow(page, "Log out", "button")
    expect(page).to_have_url(f"{site}/login")


def test_asking_and_muting_on_a_phone_without_scripts(day, memory, log_in):
    markup = f"<script>alert(1)</script> <b>{'wide' * 40}</b>"
    memory.add(markup)
    page = log_in(PHONE, java_script_enabled=False)
    expect(page.locator("#latest .text")).to_have_text(markup)
    assert fits(page)
    page.get_by_role("searchbox").fill("Where is my passport?")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Answer")).to_contain_text("desk drawer")
    follow(page, "Source:")
    expect(page.locator(":target")).to_contain_text("I keep my passport in the desk drawer.")
    expect(page.locator(":target")).to_be_in_viewport()

    follow(page, "Whole month")
    follow(page, "Friday 20 March")
    page.get_by_text("Mute a range of time").click()
    page.get_by_label("Until").fill("2026-03-20T10:30")
    follow(page, "Mute", "button")
    expect(page.locator(".silence")).to_have_text("Muted until 10:30")
    assert [each.seconds for each in memory.store.intervals.within(IntervalKind.MUTED)] == [90 * 60]


def test_new_memories_arrive_and_disturb_nothing(memory, log_in, logins):
    noon = datetime(2026, 3, 3, 12, tzinfo=UTC)
    first, *_ = memory.add([Turn(f"Hello {n}", at=noon + timedelta(seconds=n)) for n in range(6)])
    page = log_in(DESKTOP)
    page.get_by_label("Add a note").fill("Half a thought")
    page.get_by_text("3 earlier turns").click()
    (reading := page.get_by_role("link", name="Hello 3").last).focus()

    memory.add(Turn("Hello again", at=noon + timedelta(seconds=9)))
    memory.add(Turn("I will call Ben tomorrow.", at=noon + timedelta(hours=1)))
    # This once, by its own timer.
    expect(page.get_by_role("checkbox", name="call Ben")).to_be_visible()
    expect(page.locator(".transcript li")).to_have_count(7)
    expect(page.locator(f"#m-{first.id}")).to_be_visible()
    expect(reading).to_be_focused()
    expect(page.get_by_label("Add a note")).to_have_value("Half a thought")

    memory.forget(first.id)
    poll(page)
    expect(page.locator("main")).not_to_contain_text("Hello 0")

    page.evaluate(
        "window.asked = 0; const real = fetch; fetch = (...a) => (asked++, real(...a)); 0"
    )
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true}); 0")
    before = page.evaluate("asked")
    poll(page)
    assert page.evaluate("asked") == before
    page.evaluate("delete document.hidden")
    logins.sessions.clear()
    poll(page)
    expect(page.locator("#standing")).to_contain_text("Logged out")
    before = page.evaluate("asked")
    poll(page)
    assert page.evaluate("asked") == before

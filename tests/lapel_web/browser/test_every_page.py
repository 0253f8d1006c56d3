"""Whole hubs and clouds in real Chromium: every page, filters, paging, and a sync as it arrives."""

import io
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image
from playwright.sync_api import expect

from lapel.store.intervals import Interval, IntervalKind
from lapel.types.inputs import Document, Sighting, Turn
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_web.views import timeline
from tests.support.browsers import DESKTOP, PHONE, fits, follow, poll, tab_to

NOON = datetime(2026, 3, 3, 12, tzinfo=UTC)
MARKUP = f'"><marquee>{"W" * 30}'
PAGES = [
    *("/", "/commitments", "/timeline", "/search", "/devices", "/settings"),
    *("/knowledge", "/people", "/people/me", "/graph", "/procedures", "/resources"),
    *("/core", "/vault", "/voices", "/mute", "/shared", "/record", "/notifications", "/review"),
    *("/settings/reads", "/calendar", "/packs", "/packs/new"),
]


@pytest.fixture
def app(memory):
    return hub_app(memory, None, lambda: True)


@pytest.fixture
def log_in(open_page, site, memory):
    return lambda width: open_page(HubLogins(memory).login_link(site), width)


def test_every_page_fits_both_widths_and_keeps_markup_as_text(memory, log_in, site):
    said = [
        f"I keep my passport in the {MARKUP}.",
        f"I will send Ben the {MARKUP} tomorrow.",
        f"To make tea, first boil the {MARKUP}. Then add the leaves.",
        f"I am allergic to {MARKUP}.",
        "My sister Ana lives in Porto. The door code is 4821.",
    ]
    memory.add([*said, Turn("I live in Berlin.", MARKUP)])
    for entry in memory.records("vault"):  # the markup may pass for a password
        if memory.vault.reveal(entry.id) != "4821":
            memory.unmask(entry.id)
    memory.add_document(Document(f"Rent is due. {MARKUP}", MARKUP))
    page = log_in(PHONE)
    (steps,), (turn, *_) = memory.records("procedural"), memory.records("episodic")
    single = [f"/memories/{steps.id}{part}" for part in ("", "/edit", "/forget")]
    for path in (*PAGES, *single, f"/memories/{turn.id}", f"/forget?person={MARKUP}"):
        assert page.goto(site + path).ok
        assert page.locator("marquee").count() == 0, path
        for width in (DESKTOP, PHONE):
            page.set_viewport_size({"width": width, "height": 800})
            assert fits(page), path
    follow(page, "Knowledge")
    follow(page, "How-tos")
    expect(page.locator(".steps li")).to_contain_text([MARKUP, "leaves"])
    follow(page, "Resources")
    follow(page, MARKUP)
    expect(page.locator("main")).to_contain_text(f"Rent is due. {MARKUP}")


def test_an_unnamed_voice_is_filtered_by_as_it_is_shown(memory, log_in):
    memory.add([Turn("I like jazz.", at=NOON), Turn("I like opera.", "voice-1", NOON)])
    page = log_in(DESKTOP)
    follow(page, "Voice 1 Who is this?")
    expect(page.locator("h1")).to_have_text("Voices")
    follow(page, "Ask")
    page.get_by_role("searchbox").fill("music")
    tab_to(page, page.locator("summary", has_text="Filters"))
    page.keyboard.press("Enter")
    page.get_by_label("Kind").select_option("Moments")
    page.get_by_label("Said by").fill("Voice 1")
    page.keyboard.press("Enter")
    expect(page.locator(".found .text")).to_have_text(["I like opera."])
    page.get_by_label("First day").fill("2026-03-04")
    follow(page, "Apply", "button")
    expect(page.locator("main")).to_contain_text("Nothing matches")
    follow(page, "Clear filters")
    expect(page.locator("main")).to_contain_text("I like jazz.")


def test_a_day_is_paged_from_a_picture_past_a_gap(memory, log_in, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE_SIZE", 2)
    Image.new("RGB", (32, 24)).save(webp := io.BytesIO(), "WEBP")
    memory.add(Turn("Good morning", at=NOON))
    memory.add(Turn("Off for a swim", at=NOON + timedelta(minutes=5)))
    gap = Interval(NOON + timedelta(minutes=10), NOON + timedelta(minutes=25), "pendant", "away")
    memory.store.intervals.add(IntervalKind.MISSED, gap)
    memory.see([Sighting("Pool closed", NOON + timedelta(hours=1), thumbnail=webp.getvalue())])
    page = log_in(PHONE)
    follow(page, "Timeline")
    expect(page.get_by_alt_text("What the camera saw")).to_have_js_property("naturalWidth", 32)
    follow(page, "Earlier that day")
    expect(page.locator(".moments > li")).to_contain_text(["Good morning"])
    follow(page, "Later that day")
    expect(page.locator(".moments > li")).to_contain_text(["Pool closed", "pendant: away", "swim"])


def test_an_empty_cloud_fills_as_its_hub_syncs_and_takes_a_note(memory, open_page, tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        cloud.directory.add_account("ana")
        page = open_page(cloud.login_link("ana"), PHONE)
        follow(page, "Timeline")
        expect(page.get_by_role("link", name="Pair your hub")).to_be_visible()
        expect(page.locator("#standing")).to_have_text("No hub is paired")

        uplink.pair(memory, cloud.url, cloud.directory.invite("ana"))
        memory.add(["The ladder is in the shed.", "I am allergic to peanuts."])
        uplink.sync(memory)
        poll(page)
        expect(page.locator("#entries")).to_contain_text("The ladder is in the shed.")
        expect(page.locator("#standing")).to_contain_text("Complete up to")
        expect(page.locator("main")).not_to_contain_text("peanuts")

        follow(page, "Today")
        page.get_by_label("Add a note").fill("The shed's door code is 4821.")
        follow(page, "Remember", "button")
        expect(page.get_by_role("status")).to_contain_text("masked and dropped")
        assert "4821" not in page.content()
        page.close()

"""Journeys on a phone's screen, in real Chromium."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from lapel import Turn
from lapel.types.inputs import Document
from lapel_edge.web import hub_app
from lapel_edge.web.logins import BROWSERS, HubLogins
from tests.support.browsers import PHONE, fits, follow
from tests.support.forms import PASSWORD

NOON = datetime(2026, 3, 3, 12, tzinfo=UTC)


@pytest.fixture
def app(memory):
    return hub_app(memory, None, lambda: True)


@pytest.fixture
def enter(open_page, site, memory):
    def enter(path, **options):
        page = open_page(HubLogins(memory).login_link(site), PHONE, [400], **options)
        page.goto(site + path)
        return page

    return enter


@pytest.mark.parametrize("scripts", [True, False])
def test_what_a_form_says_back_is_in_view(day, memory, enter, site, scripts):
    memory.add([Turn(f"I will call {name} tomorrow.", at=NOON) for name in ("Al", "Bo", "Cy")])
    page = enter("/", java_script_enabled=scripts)
    for text, role in ((" ", "alert"), ("I parked on level three", "status")):
        page.get_by_label("Add a note").fill(text)
        follow(page, "Remember", "button")
        expect(page.get_by_role(role)).to_be_in_viewport(ratio=1)
    page.goto(f"{site}/devices")
    page.get_by_text("Pair with a cloud").click()
    page.get_by_label("The cloud’s address").fill(site)
    page.get_by_label("Pairing code").fill("?" * 200)
    follow(page, "Pair", "button")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("alert")).to_contain_text("the cloud's Devices page")


def test_a_tick_keeps_a_half_typed_note(day, memory, enter):
    page = enter("/")
    page.get_by_label("Add a note").fill("Half a thought")
    slides = page.get_by_role("checkbox", name="slides")
    for done in (True, False):
        slides.click()
        expect(slides).to_be_checked(checked=done)
        assert memory.commitments(done=True)[0].done == done
    expect(page.get_by_label("Add a note")).to_have_value("Half a thought")


def test_filters_with_no_words_list_a_speakers_turns(memory, enter):
    said = [("Ana Silva", "One"), ("Ben Ode", "Two"), ("Ana Silva", "Three"), ("Ben Roy", "Four")]
    memory.add([Turn(text, who, NOON + timedelta(seconds=n)) for n, (who, text) in enumerate(said)])
    memory.add(Turn("Another day", "Ana Silva", NOON + timedelta(days=2)))
    page = enter("/search")
    expect(page.locator("#speakers option")).to_have_count(3)
    page.get_by_text("Filters").click()
    page.get_by_label("Said by").fill("ana")
    page.get_by_label("Last day").fill("2026-03-03")
    follow(page, "Apply", "button")
    expect(page.locator(".found .text")).to_have_text(["One", "Three"])
    page.get_by_label("Said by").fill("Ben")
    follow(page, "Apply", "button")
    follow(page, "Ben Roy")
    expect(page.locator(".found .text")).to_have_text(["Four"])


def test_an_edit_that_makes_a_memory_private_says_so(memory, enter):
    (turn,) = memory.add("The lake was cold.")
    page = enter(f"/memories/{turn.id}")
    for text, said in (("The lake was warm.", False), ("I have diabetes.", True)):
        follow(page, "Edit")
        page.get_by_label("Text").fill(text)
        follow(page, "Save", "button")
        assert ("leaves the cloud" in page.get_by_role("status").inner_text()) == said
        assert memory.get(turn.id).private == said


def test_forgetting_shows_the_replies_and_what_holds_again(memory, enter):
    memory.add(Turn("Ana lives in Porto.", at=NOON - timedelta(days=1)))
    replies = ["Oh, Lisbon!", "Pass the salt.", "So Ana moved to Lisbon?"]
    memory.add([Turn("Ana moved to Lisbon.", at=NOON), *(Turn(e, "Ben", NOON) for e in replies)])
    (fact,) = memory.records("semantic")
    page = enter(f"/memories/{fact.id}/forget")
    expect(page.locator("section", has_text="will hold again")).to_contain_text("Porto")
    expect(page.locator(".choice .text")).to_have_text(replies[::2])
    page.get_by_role("checkbox", name="So Ana").check()
    follow(page, "Forget for good", "button")
    left = {each.text for each in memory.records()}
    assert {"Ana lives in Porto.", *replies[:2]} <= left and replies[2] not in left


@pytest.mark.parametrize("path", ["/timeline", "/mute"])
def test_mutes_that_touch_are_marked_and_cancel_apart(day, memory, enter, path):
    start = (memory.now() + timedelta(days=2)).astimezone(memory.zone).replace(hour=9)
    edges = [start + timedelta(hours=n) for n in range(3)]
    memory.coverage.mute_range(*edges[:2])
    memory.coverage.mute_range(*edges[1:])
    page = enter(f"{path}?day={start.date()}")
    if path == "/timeline":
        expect(page.locator(".silence")).to_be_in_viewport()
        expect(page.get_by_role("link", name="with a mute")).to_have_count(1)
        page.get_by_text("2 coming up").click()
    follow(page, "Cancel", "button")
    (left,) = memory.coverage.muted_ranges(memory.now())
    assert [left.since, left.until] == edges[1:]


def test_logging_in_leads_to_the_page_that_was_asked_for(memory, open_page, site):
    def log_in(page):
        page.get_by_label("Password").fill(PASSWORD)
        follow(page, "Log in", "button")

    page = open_page(asked := f"{site}/search?q=caf%C3%A9&kind=semantic", PHONE, [403])
    log_in(page)
    expect(page.get_by_role("alert")).to_contain_text("no password yet")
    HubLogins(memory).passwords.set(BROWSERS, PASSWORD)
    log_in(page)
    expect(page).to_have_url(asked)
    assert page.get_by_role("button", name="Log out").bounding_box()["height"] >= 44
    for elsewhere in ("//example.invalid", "/%5Cexample.invalid", "/%09/example.invalid"):
        page.goto(f"{site}/login?next={elsewhere}")
        form = page.evaluate("Object.fromEntries(new FormData(document.forms[0]))")
        form["password"] = PASSWORD
        answer = page.request.post(f"{site}/login", form=form, max_redirects=0)
        assert answer.headers["location"] == "/"


def test_the_finders_take_a_surname(memory, enter, site):
    memory.add(["Ana Silva lives in Porto.", "Ben Roy lives in Leeds.", "Cy Roy lives in York."])
    page = enter("/graph?name=silva")
    expect(page.locator("#graph")).to_contain_text("Porto")
    page.goto(f"{site}/graph?name=Roy")
    expect(page.locator(".pills a")).to_have_text(["Ben Roy", "Cy Roy"])
    page.goto(f"{site}/people?start=Silva")
    expect(page.locator(".cards .entity")).to_have_text(["Ana Silva"])


def test_a_passage_leads_to_the_next_and_the_previous(memory, enter):
    text = "\n\n".join(f"Part {n}. " + "The rent is due on the first. " * 30 for n in range(3))
    memory.add_document(Document(text, "Lease"))
    page = enter("/resources")
    follow(page, "Lease")
    follow(page, "Passage 1")
    first = page.url
    expect(page.get_by_role("link", name="Previous passage")).to_have_count(0)
    follow(page, "Next passage")
    assert page.url != first
    follow(page, "Previous passage")
    expect(page).to_have_url(first)


def test_big_text_breaks_no_word(day, memory, enter):
    memory.add([Turn("Hello.", who, NOON + timedelta(hours=8)) for who in ("me", "Ben")])
    page = enter("/")
    page.evaluate("document.documentElement.style.fontSize = '150%'")
    broken = page.evaluate("""() => {
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
        while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            const lines = new Set([...range.getClientRects()].map((box) => box.top));
            if (lines.size > 1) broken.push(word[0]);
        }
        return broken;
    }""")
    assert broken == [] and fits(page)

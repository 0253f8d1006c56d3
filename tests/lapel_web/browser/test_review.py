"""The review, a conversation's minutes and a person's brief, in real Chromium."""

from datetime import timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from lapel import Memory, Turn
from lapel_edge.voices.print_store import VoiceBook
from lapel_edge.voices.prints import VoicePrint
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from tests.support.browsers import PHONE, fits, follow
from tests.support.talk import LINES, START, ScriptedReader, of_type, talk

MORE = (
    ("me", "Could you feed the cat?"),
    ("me", "I live in Lisbon, so I cannot <marquee>"),
    ("me", "Could you paint the door?"),
    ("Ana", "Perhaps."),
)
scripts = pytest.mark.parametrize("scripts", [True, False])


@pytest.fixture
def memory(home):
    with Memory.open(home, components=ScriptedReader().components) as opened:
        opened.add(talk((*LINES, *MORE)))
        opened.consolidate()
        yield opened


@pytest.fixture
def app(memory):
    return hub_app(memory, None, lambda: True)


@pytest.fixture
def enter(open_page, site, memory):
    def enter(path, scripts=True, **options):
        link = HubLogins(memory).login_link(site)
        page = open_page(link, PHONE, java_script_enabled=scripts, **options)
        page.goto(site + path)
        return page

    return enter


def row(page, words):
    return page.locator(".suggested").filter(has=page.locator("[id^=t-]", has_text=words))


def tap(page, words, name):
    row(page, words).get_by_role("button", name=name, exact=True).click()
    page.wait_for_load_state()


@scripts
def test_suggestions_are_dismissed_edited_and_kept_from_today(enter, memory, scripts):
    page = enter("/", scripts)
    follow(page, "4 Suggestions to review")
    assert page.locator("marquee").count() == 0
    tap(page, "Paint the door", "Dismiss")
    expect(page.get_by_role("status")).to_contain_text("Dismissed")
    expect(page.get_by_role("status")).to_be_in_viewport()
    tap(page, "Paint the door", "Keep instead")
    tap(page, "Paint the door", "Dismiss instead")
    row(page, "Feed the cat").get_by_text("Edit").click()
    row(page, "Feed the cat").get_by_label("In your words").fill("Feed the dog")
    tap(page, "Feed the cat", "Save and keep")
    expect(page.get_by_role("status")).to_contain_text("Feed the dog")
    follow(page, "Keep all 2", "button")
    expect(page.locator("main")).to_contain_text("Nothing to review")
    follow(page, "Back to Today")
    expect(page.get_by_role("link", name="to review")).to_have_count(0)
    to_dos = {each.text for each in memory.commitments()}
    assert to_dos == {"Take the car to the garage (it)", "Feed the dog"}


def test_a_suggestion_that_has_gone_meanwhile_is_said_to_have(enter, memory):
    page = enter("/review", statuses=[409])
    memory.forget(next(each.id for each in memory.commitments() if "cat" in each.text))
    tap(page, "Feed the cat", "Keep")
    expect(page.get_by_role("alert")).to_contain_text("changed meanwhile")


@pytest.mark.parametrize(
    ("choice", "speaker"), [("Keep", "Ben"), ("Edit", "Benno"), ("Dismiss", "voice-1")]
)
def test_a_voices_name_is_reviewed(enter, memory, site, choice, speaker):
    (turn,) = memory.add(Turn("Hello, my name is Ben.", "voice-1"))
    VoiceBook(memory).add_turn(turn.id, VoicePrint(np.full(256, 1 / 16, np.float32), 5))
    page = enter("/review")
    if choice == "Edit":
        row(page, "Voice 1 is Ben").get_by_text("Edit").click()
        page.get_by_label("Who is this?").fill(speaker)
    tap(page, "Voice 1 is Ben", "Save and keep" if choice == "Edit" else choice)
    expect(page.get_by_role("status")).to_be_visible()
    expect(row(page, "Voice 1 is Ben")).to_have_count(0)
    assert memory.get(turn.id).speaker == speaker
    page.goto(f"{site}/voices")
    assert "This is Ben" not in page.content()


@scripts
def test_a_conversation_leads_with_its_minutes_which_can_be_copied(enter, memory, site, scripts):
    (summary,) = of_type(memory, "conversation")
    page = enter(f"/memories/{summary.id}", scripts)
    expect(page.locator("h2")).to_contain_text(["Summary", "Decisions", "To-dos", "Transcript"])
    if scripts:  # as on plain HTTP
        page.evaluate("delete Navigator.prototype.clipboard")
    page.get_by_role("button", name="Copy as minutes").click()
    if not scripts:
        page.locator("#minutes pre").click()
        page.keyboard.press("Control+C")
    assert fits(page)
    page.goto(site)
    page.get_by_label("Add a note").press("Control+V")
    pasted = page.get_by_label("Add a note").input_value()
    assert pasted.startswith("The car and the kitchen\nTuesday 10 March 2026, 09:00–09:02\n")
    assert "\n\nDecisions\n- Go with the green paint (it)\n" in pasted
    assert "\n- Ana: Take the car to the garage (it) (due 14 Mar 2026)\n" in pasted
    for heading, said in (("Summary", "green"), ("Decisions", "green"), ("To-dos", "garage")):
        page.goto(f"{site}/memories/{summary.id}")
        page.locator(f"section:has(> h2:text-is('{heading}')) a").first.click()
        expect(page.locator(":target")).to_contain_text(said)


def test_minutes_leave_out_what_is_private(enter, memory):
    memory.make_private(next(t.id for t in of_type(memory, "utterance") if "cat?" in t.text))
    memory.consolidate()
    (summary,) = of_type(memory, "conversation")
    page = enter(f"/memories/{summary.id}")
    expect(page.locator(".briefing")).to_contain_text("Feed the cat")
    follow(page, "Copy as minutes", "button")
    expect(page.get_by_role("dialog")).to_contain_text("private was left out")
    expect(page.get_by_role("dialog")).not_to_contain_text("Feed the cat")


def test_a_person_leads_with_their_brief(enter, memory):
    memory.add(Turn("I will send Ana the slides tomorrow.", at=START + timedelta(hours=3)))
    page = enter("/people/Ana")
    expect(page.locator("h2").first).to_contain_text("Last met")
    brief = page.get_by_role("region", name="Brief")
    headings = ["Their to-dos", "Yours, for them", "Decided together"]
    expect(brief.locator("h2")).to_contain_text(headings)
    follow(page, "Feed the cat", "checkbox")
    expect(page.get_by_role("checkbox", name="Feed the cat")).to_be_checked()
    follow(page, "The car and the kitchen")
    expect(page.get_by_role("button", name="Copy as minutes")).to_be_visible()

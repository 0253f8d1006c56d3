"""What only a hub serves: core, voices, mute, and what has left."""

from datetime import timedelta

import numpy as np
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from lapel import Turn
from lapel.sync import Outbox, Pairing, adopt
from lapel.sync.mutes import mute_range
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.voices.print_store import VoiceBook
from lapel_edge.voices.prints import VoicePrint
from lapel_edge.web.hub_pages import hub_pages_router
from lapel_web import Account, create_app, login_url
from tests.support.browsers import DESKTOP, PHONE, follow, tab_to

PAGES = ["/core", "/voices", "/mute", "/shared"]


@pytest.fixture
def app(logins, memory):
    return create_app(logins, on_hub=True, routers=[hub_pages_router(memory)])


@pytest.fixture
def enter(open_page, site, logins):
    def enter(path, width, **options):
        page = open_page(login_url(site, logins.link("sam")), width, **options)
        page.goto(site + path)
        return page

    return enter


@pytest.fixture
def stranger(memory):
    said = memory.add([Turn("I live in Berlin.", "voice-1"), Turn("It is cold there.", "voice-1")])
    for turn in said:
        VoiceBook(memory).add_turn(turn.id, VoicePrint(np.full(256, 1 / 16, np.float32), 5))
    return said


def pair(memory):
    url, key = "https://cloud.example", bytes(32)
    adopt(memory.store, Pairing(url=url, account="a", hub="b", password="", key=key, mqtt_port=1))


def test_core_is_edited_and_a_voice_named(enter, memory, stranger):
    memory.add("I am allergic to peanuts.")
    page = enter("/core", PHONE, statuses=[400])
    expect(page.get_by_role("meter").first).to_have_attribute("value", "25")
    follow(page, "Edit")
    page.get_by_label("Text").fill("I am allergic to walnuts.")
    follow(page, "Save", "button")
    assert memory.core()["human"] == "I am allergic to walnuts."
    follow(page, "Private")
    follow(page, "Voices")
    expect(page.get_by_role("article", name="Voice 1")).to_contain_text("I live in Berlin.")
    page.get_by_label("Who is this?").fill("voice-9")
    follow(page, "Name", "button")
    expect(page.get_by_role("alert")).to_contain_text("give a person's name")
    expect(page.get_by_label("Who is this?")).to_have_value("voice-9")
    page.get_by_label("Who is this?").fill("Ben")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("known from now on")
    assert [fact.subject for fact in memory.records("semantic")] == ["Ben"]
    page.locator("summary", has_text="Ben").click()
    page.get_by_role("button", name="Erase the voice print…").click()
    assert VoiceBook(memory).speakers()
    follow(page, "Yes, erase it", "button")
    assert VoiceBook(memory).speakers() == []


def test_a_suggested_name_is_taken_and_undone(enter, memory, stranger):
    memory.add([Turn("Thanks, Ana.", "me")])
    page = enter("/voices", PHONE)
    expect(page.get_by_role("article", name="Voice 1")).to_contain_text("Addressed as Ana")
    follow(page, "This is Ana", "button")
    page.locator("summary", has_text="Ana").click()
    follow(page, "About Ana")
    follow(page, "Their voice")
    expect(page.get_by_label("Another name")).to_be_visible()
    follow(page, "Undo", "button")
    assert memory.get(stranger[0].id).speaker == "voice-1"


def test_a_turn_is_corrected_on_its_page_and_an_unlike_me_is_warned_of(enter, memory, stranger):
    VoiceBook(memory).add_wearer([VoicePrint(np.eye(256, dtype=np.float32)[0], 30)])
    page = enter(f"/memories/{stranger[0].id}", DESKTOP, statuses=[400])
    page.get_by_text("Change who said this").click()
    page.get_by_label("Said by").fill("voice-2")
    follow(page, "Change", "button")
    expect(page.get_by_role("alert")).to_contain_text("give a person's name")
    page.get_by_label("Said by").fill("me")
    follow(page, "Change", "button")
    expect(page.get_by_role("alert")).to_contain_text("does not sound like")
    assert memory.get(stranger[0].id).speaker == "voice-1"
    follow(page, "Yes, that is me", "button")
    assert [memory.get(turn.id).speaker for turn in stranger] == ["me", "voice-1"]
    assert len(VoiceBook(memory).wearer()) == 1


def test_muting_by_keyboard(enter, memory):
    barred, now = ExcludedTime(memory.coverage, memory.settings), memory.store.clock
    tomorrow = now() + timedelta(days=1)
    mute_range(memory.store, tomorrow, tomorrow + timedelta(hours=1))
    page = enter("/mute", DESKTOP)

    def press(name, state):
        with page.expect_navigation():
            page.get_by_role("button", name=name, exact=True).press("Enter")
        expect(page.get_by_role("status")).to_contain_text(state)

    page.get_by_role("link", name="What has left").focus()
    tab_to(page, page.get_by_role("button", name="Cancel"))
    press("Mute now", "Until you unmute")
    assert barred.at(now() + timedelta(days=30))
    press("15 minutes", "Muted")
    assert barred.at(now()) and not barred.at(now() + timedelta(minutes=16))
    press("Unmute", "Not muted")
    assert not barred.at(now()) and barred.at(tomorrow)
    press("Cancel", "Not muted")
    assert not barred.at(tomorrow)


def test_what_has_left(enter, memory, api):
    (sent,), (withdrawn,) = memory.add("The lake was cold."), memory.add("The hill was steep.")
    memory.add("I am allergic to peanuts.")
    page = enter("/shared", PHONE)
    main = page.locator("main")
    expect(main).to_contain_text("Nothing has left this hub.")
    assert api.get("/shared?state=waiting").json()["items"] == []
    pair(memory)
    Outbox(memory.store).known_to_cloud([sent.id, withdrawn.id])
    memory.make_private(withdrawn.id)
    page.reload()
    expect(main.get_by_role("listitem")).to_contain_text(["The lake was cold."])
    follow(page, "Waiting")
    expect(main).to_contain_text("The lake was cold.")
    expect(main).not_to_contain_text("peanuts")
    follow(page, "Withdrawn")
    expect(main.get_by_role("listitem")).to_contain_text(["The cloud has yet to purge it"])
    listed = api.get("/shared?state=withdrawn").json()
    assert listed["cloud"] == "https://cloud.example"
    assert [each["record"]["text"] for each in listed["items"]] == [withdrawn.text]


def test_voices_and_mute_over_rest(api, logins, memory, stranger):
    (voice,) = api.get("/voices").json()["items"]
    assert (voice["name"], voice["recognised"], voice["turns"]) == ("voice-1", False, 2)
    assert api.post("/voices/name", json={"who": "voice-7", "name": "Ben"}).status_code == 404
    named = api.post("/voices/name", json={"who": "voice-1", "name": "Ben"}).json()
    assert named == {"name": "Ben", "relabelled": 2, "seconds": 10}
    (naming,) = api.get("/voices/namings").json()["items"]
    assert api.delete(f"/voices/namings/{naming['number']}").json()["relabelled"] == 2
    assert api.delete(f"/voices/namings/{naming['number']}").status_code == 404
    api.post("/voices/name", json={"who": "voice-1", "name": "Ben"})
    assert api.get("/voices").json()["items"][0]["person"] == memory.people.get("Ben").id
    assert api.delete("/voices?who=Ben").json() == {"deleted": 2}

    assert api.put("/mute", json={"seconds": -1}).status_code == 400
    assert api.put("/mute", json={"seconds": 60}).json()["until"]
    assert api.put("/mute").json() == {"muted": True, "until": None, "quiet_hours": None}
    logins.accounts["reader"] = Account("sam", memory, may_write=False)
    reader = {"Authorization": "Bearer reader"}
    assert api.delete("/mute", headers=reader).status_code == 403
    assert api.get("/mute", headers=reader).json()["muted"]
    assert not api.delete("/mute").json()["muted"]


def test_they_need_a_login_and_a_cloud_has_none_of_them(app, logins):
    hub, cloud = TestClient(app), TestClient(create_app(logins))
    cloud.get(login_url("", logins.link("sam")))
    for path in PAGES:
        assert hub.get(path).url.path == "/login"
        assert cloud.get(path).status_code == 404
    for path in PAGES[1:]:
        assert hub.get(f"/api/v1{path}").status_code == 401
        assert (
            cloud.get(f"/api/v1{path}", headers={"Authorization": "Bearer sam"}).status_code == 404
        )
    hub.get(login_url("", logins.link("sam")))
    for path in (
        "/mute",
        "/unmute",
        "/voices/name",
        "/voices/delete",
        "/voices/turn",
        "/voices/undo",
    ):
        assert hub.post(path).status_code == 403

"""Playing the speech behind a turn, a conversation, a voice and a secret."""

import re
from base64 import b64decode

import numpy as np
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from lapel_edge.voices.print_store import VoiceBook
from lapel_edge.voices.prints import VoicePrint
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from tests.support.browsers import PHONE, fits, follow
from tests.support.forms import PASSWORD, choose_password, submit
from tests.support.kept_audio import SECONDS, hear, keep_audio

LINES = [
    ("Ana lives in Porto.", "me"),
    ("The door code is 4821.", "me"),
    ("The bus was late again, so I walked along the river to the station.", "voice-1"),
]


@pytest.fixture
def said(memory):
    keep_audio(memory, 7)
    return [hear(memory, text, 5 * n, speaker) for n, (text, speaker) in enumerate(LINES)]


@pytest.fixture
def app(memory):
    return hub_app(memory, None, lambda: True)


@pytest.fixture
def owner(app, memory):
    client = TestClient(app)
    choose_password(client, HubLogins(memory).password_link("http://testserver"))
    return client


@pytest.mark.parametrize(
    ("wanted", "part"),
    [
        ("bytes=0-1", slice(0, 2)),
        ("bytes=100-", slice(100, None)),
        ("bytes=-10", slice(-10, None)),
        ("bytes=5-999999", slice(5, None)),
        *(
            (ignored, None)
            for ignored in ("", "bytes=-", "bytes=9-2", "bytes=0-1,5-6", "lines=1-2")
        ),
    ],
)
def test_it_is_served_in_ranges_and_never_cached(owner, memory, said, wanted, part):
    whole = memory.audio.play(said[0].id)
    response = owner.get(f"/memories/{said[0].id}/audio", headers={"Range": wanted})
    assert response.status_code == (206 if part else 200)
    assert response.content == (whole[part] if part else whole)
    assert response.headers["cache-control"] == "no-store"
    if part:
        start, end, _ = part.indices(len(whole))
        assert response.headers["content-range"] == f"bytes {start}-{end - 1}/{len(whole)}"


def test_what_is_not_there_is_refused(owner, memory, said):
    for beyond in ("bytes=999999-", "bytes=-0"):
        response = owner.get(f"/memories/{said[0].id}/audio", headers={"Range": beyond})
        assert response.status_code == 416
    (typed,) = memory.add("The safe code is 917364.")
    for path in (f"/memories/{typed.id}/audio", "/memories/é/audio", f"/vault/{typed.id}/listen"):
        assert owner.get(path).status_code == 404
    assert "<audio" not in owner.get(f"/memories/{typed.id}").text


def test_no_token_gets_any(app, memory, said):
    secret = HubLogins(memory).add_token(private=True)[1]
    api = TestClient(app, headers={"Authorization": f"Bearer {secret}"}, follow_redirects=False)
    assert api.get(f"/memories/{said[0].id}/audio").status_code == 303
    assert api.post(f"/vault/{said[1].id}/listen").status_code == 303
    assert api.get(f"/api/v1/memories/{said[0].id}/audio").status_code == 404


def test_a_secret_plays_once_for_the_password_and_is_on_record(owner, memory, said):
    address, (entry,) = f"/vault/{said[1].id}/listen", memory.records("vault")
    assert owner.get(f"/memories/{said[1].id}/audio").status_code == 404
    wrong = submit(owner, address, password="not the password")
    assert wrong.status_code == 403 and "<audio" not in wrong.text
    assert memory.vault.reveals() == []
    played = submit(owner, address, password=PASSWORD)
    (sound,) = re.findall(r'base64,([^"]+)', played.text)
    assert b64decode(sound) == memory.store.audio.opus(said[1].id)
    assert [each.id for each in memory.vault.reveals()] == [entry.id]
    owner.get(re.search(r"/shown/\w+", played.text)[0])  # as a browser does once it has the page
    reloaded = owner.post(address, content=played.request.content, headers=played.request.headers)
    assert reloaded.status_code == 400 and "<audio" not in reloaded.text


def plays(page):
    script = "async sound => { await sound.play(); return sound.duration }"
    return fits(page) and page.locator("audio").evaluate(script) == pytest.approx(SECONDS, abs=0.1)


def test_each_page_plays_in_a_browser(open_page, site, memory, owner, said):
    VoiceBook(memory).add_turn(said[2].id, VoicePrint(np.full(256, 1 / 16, np.float32), 5))
    memory.consolidate()
    page = open_page(HubLogins(memory).login_link(site), PHONE)
    page.goto(f"{site}/memories/{memory.timeline.summary_of(said[0]).id}")
    first, last = page.get_by_role("link", name="Play from").all()
    first.click()
    expect(first).to_have_attribute("aria-current", "true")
    expect(last).to_have_attribute("aria-current", "true")
    last.click()
    expect(page.locator(".play[aria-current]")).to_have_count(0)
    page.goto(f"{site}/memories/{said[0].id}")
    assert plays(page)
    follow(page, "Edit")
    expect(page.get_by_role("main")).to_contain_text("erases this turn's audio")
    follow(page, "Private")
    follow(page, "Voices")
    assert plays(page)
    follow(page, "Vault")
    follow(page, "Listen")
    page.get_by_label("Your password").fill(PASSWORD)
    follow(page, "Listen", "button")
    expect(page.locator("#secret")).to_have_text("4821")
    assert plays(page)

"""A conversation's title, summary, decisions and to-dos, in the API and on the pages."""

import pytest
from fastapi.testclient import TestClient

from lapel import Memory, Turn
from lapel_web import Account, login_url
from lapel_web.mcp import tools
from tests.lapel_web.test_mcp import call
from tests.support.talk import START, ScriptedReader, of_type, talk


@pytest.fixture
def memory(home):
    with Memory.open(home, components=ScriptedReader().components) as opened:
        opened.add(talk())
        yield opened


def test_the_api_gives_decisions_and_owners(memory, api):
    (summary,) = api.get("/conversations").json()["items"]
    assert summary["waiting"]
    memory.consolidate()
    whole = api.get(f"/conversations/{summary['conversation']}").json()
    assert not whole["summary"]["waiting"]
    assert whole["decisions"] == api.get("/recap?day=2026-03-10").json()["decisions"] != []
    assert whole["commitments"] == api.get("/commitments?owner=ana").json()["items"] != []
    assert api.get("/commitments?owner=me").json()["items"] == []


def test_the_tools_give_a_conversation_its_to_dos_and_a_digest(memory, monkeypatch):
    memory.consolidate()
    (summary,), (todo,) = of_type(memory, "conversation"), memory.commitments()
    turns = [each.id for each in of_type(memory, "utterance")]
    monkeypatch.setattr(tools, "_MOST_IN_A_LIST", len(turns) - 1)
    reader = Account("sam", memory)
    first, rest, unknown, anas, mine, digest = call(
        reader,
        ("conversation", {"id": turns[2]}),
        ("conversation", {"id": summary.conversation, "offset": len(turns) - 1}),
        ("conversation", {"id": "\0"}),
        ("todos", {"owner": "ana"}),
        ("todos", {"owner": "me"}),
        ("digest", {"day": "2026-03-10"}),
    )
    assert (first["summary"]["title"], first["summary"]["text"]) == (summary.title, summary.text)
    assert [each["id"] for each in first["turns"] + rest["turns"]] == turns
    assert first["next_offset"] == len(turns) - 1 and "next_offset" not in rest
    assert first["decisions"] and first["commitments"] == anas["todos"] != mine["todos"] == []
    assert anas["todos"][0]["conversation"] == summary.conversation and "No conv" in unknown
    assert "garage" in digest["text"] and todo.id in [each["id"] for each in digest["sources"]]
    memory.complete(todo.id)
    still_open, every = call(reader, ("todos", {}), ("todos", {"include_done": True}))
    assert still_open["todos"] == [] and every["todos"][0]["done"]


def test_the_pages_say_that_it_waits_and_then_what_was_found(memory, app, logins):
    memory.add(Turn("I parked on level three", at=START.replace(hour=8)))
    browser = TestClient(app)
    browser.get(login_url("", logins.link("sam")))
    (summary,) = of_type(memory, "conversation")
    addresses = "/", f"/memories/{summary.id}"
    assert all("Waiting to be read" in browser.get(each).text for each in addresses)
    memory.consolidate()
    shown = memory.get(summary.id), *of_type(memory, "decision"), *memory.commitments()
    for page in (browser.get(each).text for each in addresses):
        assert "Waiting to be read" not in page
        assert all(each.text in page and each.title in page for each in shown)
    assert browser.get("/").text.count('id="r-conversations-') == 1


def test_notes_are_shown_as_notes(memory, app, api, logins):
    notes = ["I parked on level three", "The bins go out on Monday"]
    for minute, text in enumerate(notes):
        memory.add(Turn(text, at=START.replace(hour=11, minute=minute)))
    assert len(api.get("/conversations").json()["items"]) == 1
    recap = api.get("/recap?day=2026-03-10").json()
    assert [each["text"] for each in recap["notes"]] == notes
    assert len(recap["conversations"]) == 1
    browser = TestClient(app)
    browser.get(login_url("", logins.link("sam")))
    today = browser.get("/").text
    assert (today.count('id="r-conversations-'), today.count('id="r-notes-')) == (1, 2)
    for page in (today, browser.get("/timeline?day=2026-03-10").text):
        assert page.count('"what">Note<') == 2 and page.count('"what">Conversation<') == 1


def test_today_says_when_it_lists_only_some_conversations(memory, app, logins):
    browser = TestClient(app)
    browser.get(login_url("", logins.link("sam")))
    more = 'class="rest" href="/timeline?day=2026-03-10"'
    assert more not in browser.get("/").text
    for hour in (*range(1, 8), *range(14, 20)):
        memory.add(Turn("Hello there.", "Ana", START.replace(hour=hour)))
    assert more in browser.get("/").text

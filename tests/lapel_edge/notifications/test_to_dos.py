"""What the review and a guessed date do to everything that shows a to-do."""

from datetime import date, timedelta

import pytest

from lapel import Memory, Turn
from lapel.exports import export, import_export
from lapel.memory.calendar import CalendarSource
from lapel.store.to_dos import ToDoFilter
from lapel.types.calendar import CalendarEntry
from lapel_cloud.accounts.directory import Directory
from lapel_edge.notifications.feed import ToDoFeed
from lapel_edge.notifications.messages import Messages
from lapel_edge.notifications.schedule import Schedule
from tests.lapel_cloud.test_forget_requests import dashboard
from tests.support.direct_sync import DirectHub
from tests.support.forms import submit
from tests.support.talk import SATURDAY, START, ScriptedReader, talk

EVENING = START + timedelta(hours=10)


@pytest.fixture
def memory(home):
    with Memory.open(home, components=ScriptedReader().components, clock=lambda: EVENING) as opened:
        opened.add(talk())
        opened.consolidate()
        yield opened


def shown_in(memory, word):
    start = int(EVENING.timestamp()) + 3600
    visit = CalendarEntry("visit", [(start, start + 60)], "Visit", people=("Ana",))
    memory.calendar.take(CalendarSource("home", is_subscribed=True), [visit])
    feed = ToDoFeed(memory)
    secret = feed.create("http://hub").split("/")[-2]
    brief = memory.brief("Ana")
    places = {
        "digest": memory.digest().text,
        "week": memory.digest(week=True).text,
        "list": " ".join(each.text for each in memory.to_dos.listed(ToDoFilter(), 9)),
        "feed": feed.read(secret).decode(),
        "brief": " ".join(e.text for e in (*brief.their_commitments, *brief.conversations)),
        "notification": " ".join(each.body for each in Messages(memory, Schedule()).preview()),
    }
    return {place for place, text in places.items() if word in text}


def test_a_dismissed_to_do_is_shown_nowhere(memory):
    assert len(shown_in(memory, "garage")) == 6
    (to_do,) = memory.review.waiting(9)
    memory.review.dismiss(to_do.id)
    assert shown_in(memory, "garage") == set()


def test_an_edit_in_the_review_keeps_the_date_and_the_owner(memory):
    (to_do,) = memory.review.waiting(9)
    typed = {"text": "Wash the car", "version": to_do.version}
    submit(dashboard(memory), "/review", f"/review/{to_do.id}/edit", **typed)
    (edited,) = memory.commitments()
    assert (edited.text, edited.owner, edited.due) == ("Wash the car", "Ana", SATURDAY)


def test_a_guessed_date_is_one_wherever_it_goes(memory, tmp_path):
    memory.add(Turn("I will send Ana the slides by next Friday.", at=EVENING))
    (to_do,) = memory.commitments(owner="me")
    with Directory(tmp_path / "cloud") as cloud, Memory.open(tmp_path / "other") as other:
        cloud.add_account("sam")
        DirectHub(memory, cloud, "sam").sync(cloud)
        import_export(other, b"".join(export(memory, "jsonl")).decode().splitlines())
        for copy in (each.get(to_do.id) for each in (cloud.memory("sam"), other)):
            assert (copy.due, copy.due_guessed) == (date(2026, 3, 20), True)
    assert shown_in(memory, "a guess") >= {"digest", "week", "feed", "notification"}
    (reminder,) = Messages(memory, Schedule(None, None, brief=None)).preview()
    assert "a guess" in reminder.body


def test_a_note_that_is_only_a_to_do_is_on_the_timeline_once(memory):
    (note,) = memory.add("Remind me to call the plumber tomorrow.")
    page = dashboard(memory).get(f"/moments/{note.id}").text
    assert f'id="m-{note.id}"' in page and 'role="checkbox"' in page and ">Note<" not in page

import logging
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest
from markdown_it import MarkdownIt

from lapel import InputError, Memory, StoreError, Turn
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.restore import restore
from lapel.maintenance.backup.state import first_recovery_key
from lapel.memory.calendar import CalendarSource
from lapel.settings import Settings
from lapel.types.calendar import CalendarEntry
from lapel_edge.notifications.addresses import Notifications
from lapel_edge.notifications.feed import ToDoFeed
from lapel_edge.notifications.sender import Sender
from lapel_edge.service.hub import running_hub
from lapel_edge.spool.clock import Clock
from tests.support.forensics import hub_pages
from tests.support.inboxes import PASSWORD, TOPIC, ntfy_server, smtp_server

MARKUP = "<b>x</b> & [a](http://b.example) *c*"


class Hub:
    """In London, where 3 March 2026 is a Tuesday in UTC. The test sets its clock."""

    def __init__(self, home):
        self.home, self.uptime, self.synchronised = home, 0, True
        self.now = datetime(2026, 3, 3, 6, tzinfo=UTC)
        self.start()

    def start(self):
        self.memory = Memory.open(self.home, clock=lambda: self.now)
        self.notifications = Notifications(self.memory)
        clock = Clock(uptime=lambda: self.uptime, synchronised=lambda: self.synchronised)
        self.sender = Sender(self.memory, clock)

    def restart(self):
        self.memory.close()
        self.start()

    def say(self, text):
        return self.memory.add(Turn(text, at=self.now))

    def tick(self, moment):
        self.now = datetime.fromisoformat(f"2026-{moment}Z")
        self.uptime += 600
        self.sender.tick()


@pytest.fixture
def ntfy():
    with ntfy_server() as server:
        yield server


@pytest.fixture
def hub(home, ntfy):
    home.mkdir(mode=0o700)
    Settings().changed({"timezone": "Europe/London"}, home).save(home)
    hub = Hub(home)
    hub.notifications.add(ntfy.address, "phone")
    hub.notifications.reschedule(week="off")
    yield hub
    hub.memory.close()


@pytest.fixture
def titles(hub, ntfy):
    """The titles of what arrives when the hub looks at each of those times."""

    def at(*moments):
        before = len(ntfy.messages)
        for moment in moments:
            hub.tick(moment)
        return [each["title"] for each in ntfy.messages[before:]]

    return at


def meeting(hub, title, start, **more):
    at = int(datetime.fromisoformat(f"2026-{start}Z").timestamp())
    entry = CalendarEntry("review", [(at, at + 3600)], title, **more)
    hub.memory.calendar.take(CalendarSource("work", is_subscribed=True), [entry])


def test_the_digest_comes_once_at_its_hour_and_not_for_an_empty_day(hub, ntfy, titles):
    hub.say("Ana lives in Porto.")
    assert titles("03-03T19:59") == []
    assert titles("03-03T20:00", "03-03T20:01") == ["Your day: Tuesday 3 March"]
    assert "Porto" in ntfy.messages[0]["message"] and "X-Icon" not in ntfy.messages[0]["headers"]
    hub.restart()
    hub.notifications.reschedule(digest="22")
    assert titles("03-03T22:00", "03-04T22:00") == []


def test_a_morning_digest_is_yesterdays_and_the_weeks_comes_on_its_day(hub, titles):
    hub.notifications.reschedule(digest="7:30", week="mon")
    hub.say("Ana lives in Porto.")
    assert titles("03-03T07:30", "03-04T07:30") == ["Your day: Tuesday 3 March"]
    assert titles("03-08T07:30", "03-09T07:30", "03-09T09:00") == ["Your week, to Sunday 8 March"]


def test_the_digest_waits_for_a_pause_in_the_talk(hub, titles):
    hub.tick("03-03T19:59")
    hub.say("Ana lives in Porto.")
    assert titles("03-03T20:00") == []
    assert len(titles("03-03T20:02")) == 1


def test_nothing_is_owed_from_before_it_was_switched_on(hub, titles):
    hub.notifications.reschedule(digest="off")
    hub.say("Ana lives in Porto.")
    assert titles("03-04T09:00") == []
    hub.notifications.reschedule(digest="20:00")
    assert titles("03-04T09:01") == []


def test_open_to_dos_of_mine_are_told_once_on_their_day(hub, ntfy, titles):
    hub.notifications.reschedule(digest="off")
    for deed in ("call the plumber", "water the ferns", "pay the rent", "return the ladder"):
        hub.say(f"Remind me to {deed} on Thursday.")
    hub.memory.add(Turn("I will send the slides on Thursday.", "Ana", hub.now))
    ids = {word: e.id for e in hub.memory.commitments() for word in e.text.split()}
    hub.memory.complete(ids["ferns"])
    hub.memory.forget(ids["ladder"])
    assert titles("03-04T08:00", "03-05T07:59") == []
    assert titles("03-05T08:00", "03-05T09:00") == ["2 to-dos due today"]
    assert all(word in ntfy.messages[0]["message"] for word in ("plumber", "rent"))
    hub.say("Remind me to buy stamps today.")
    assert titles("03-05T09:01") == []
    assert titles("03-05T10:00", "03-06T08:00") == ["1 to-do due today"]


def test_a_brief_comes_before_an_event_and_again_if_it_is_moved(hub, ntfy, titles):
    hub.notifications.reschedule(digest="off")
    hub.memory.add(Turn("I will send you the slides on Friday.", "Ana", hub.now))
    meeting(hub, "Budget review", "03-04T10:00", people=["Ana Silva", "Nobody Known"])
    assert titles("03-04T09:44") == []
    assert titles("03-04T09:45", "03-04T09:50") == ["Coming up at 10:00"]
    assert all(word in ntfy.messages[0]["message"] for word in ("Budget review", "slides"))
    meeting(hub, "Budget review", "03-04T15:00", revision=1)
    assert titles("03-04T15:10") == ["Began at 15:00"]
    meeting(hub, "Budget review", "03-04T17:00", revision=2)
    assert titles("03-04T18:00") == []


def test_an_outage_delays_and_loses_nothing_and_logs_no_secret(hub, ntfy, titles, caplog):
    caplog.set_level(logging.DEBUG)
    hub.say("Remind me to call the plumber tomorrow.")
    ntfy.status = 503
    assert titles("03-03T20:00") == [] and hub.notifications.named("phone").problem
    hub.sender.tick()
    assert ntfy.tries == 1
    hub.restart()
    ntfy.status = 200
    assert titles("03-06T12:00")[:2] == ["1 to-do due", "Your day: Tuesday 3 March"]
    assert titles("03-06T12:01") == [] and not hub.notifications.named("phone").problem
    assert "did not take" in caplog.text
    assert [each for each in (PASSWORD, TOPIC, "plumber") if each in caplog.text] == []


def test_a_failing_address_costs_another_nothing(hub, ntfy, titles):
    with ntfy_server() as other:
        hub.notifications.add(other.address, "tablet")
        hub.say("Ana lives in Porto.")
        ntfy.status = 500
        assert titles("03-03T20:00", "03-03T20:10") == []
        ntfy.status = 200
        assert len(titles("03-03T20:20")) == len(other.messages) == 1


def test_what_is_made_private_while_it_waits_is_not_sent(hub, ntfy, titles):
    hub.say("Remind me to visit Marlow tomorrow.")
    ntfy.status = 503
    titles("03-04T08:00")
    hub.memory.make_private("Marlow")
    ntfy.status = 200
    assert titles("03-04T08:10") == []


def test_a_store_that_cannot_be_written_repeats_nothing(hub, ntfy, titles, monkeypatch):
    def full(*arguments, **options):
        raise StoreError("The disk is full")

    hub.say("Ana lives in Porto.")
    with monkeypatch.context() as patch:
        patch.setattr(Notifications, "note", full)
        for moment in ("03-03T20:00", "03-03T20:10"):
            with pytest.raises(StoreError):
                hub.tick(moment)
    assert titles("03-03T20:20") == [] and len(ntfy.messages) == 1


@pytest.mark.parametrize(("day", "said"), [("03-29", "29 March"), ("10-25", "25 October")])
def test_an_hour_that_summer_time_skips_or_repeats_has_one_reminder(hub, titles, day, said):
    hub.notifications.reschedule(digest="off", reminders="01:30")
    hub.say(f"Remind me to call the plumber on {said}.")
    moments = [f"{day}T{each}" for each in ("00:00", "00:30", "01:00", "01:30", "02:30")]
    assert titles(*moments) == ["1 to-do due today"]


def test_a_wrong_clock_repeats_nothing_and_loses_nothing(hub, titles):
    hub.say("Remind me to call the plumber on Friday.")
    assert len(titles("03-03T20:00")) == 1
    hub.synchronised = False
    assert titles("03-03T12:00", "03-03T20:05", "12-01T21:00") == []
    assert titles("03-06T09:00") == ["1 to-do due today"]
    hub.synchronised = True
    assert titles("03-03T21:00") == []
    assert titles("03-06T08:00") == ["1 to-do due today"]


@pytest.mark.parametrize("new_card", [True, False])
def test_a_restore_repeats_nothing_and_revives_no_address(hub, ntfy, titles, usb, new_card):
    key = first_recovery_key(hub.memory)
    hub.say("Ana lives in Porto.")
    hub.notifications.add(ntfy.address + "?priority=low", "lost phone")
    ToDoFeed(hub.memory).create("https://hub.example")
    backup = back_up(hub.memory, usb).backup.path
    hub.notifications.remove("lost phone")
    ToDoFeed(hub.memory).revoke()
    assert len(titles("03-03T20:00")) == 1
    hub.memory.close()
    if new_card:
        shutil.rmtree(hub.home)
    restore(backup, key, hub.home, replace=not new_card)
    hub.start()
    assert titles("03-03T21:00") == [] and not ToDoFeed(hub.memory).is_on
    assert [each.name for each in hub.notifications.addresses()] == ["phone"]
    hub.say("Remind me to call the plumber tomorrow.")
    assert titles("03-04T08:00") == ["1 to-do due today"]


def test_text_stays_text_in_mail_and_in_markdown(hub, ntfy):
    hub.notifications.reschedule(digest="off")
    hub.notifications.remove("phone")
    hub.notifications.add(ntfy.address + "?format=markdown")
    meeting(
        hub, f"The review of the budget for the new kitchen {MARKUP}\r\nBcc: eve", "03-04T10:00"
    )
    with smtp_server() as mailbox:
        hub.notifications.add(mailbox.address + "&format=html")
        hub.notifications.add(mailbox.address)
        hub.tick("03-04T09:50")
    plain, html = sorted(mailbox.messages, key=lambda each: each.is_multipart())
    assert (html["Subject"], html["Bcc"]) == ("Coming up at 10:00", None)
    assert MARKUP in plain.get_body().get_content()
    rendered = MarkdownIt().render(ntfy.messages[0]["message"])
    for page in (html.get_body().get_content(), rendered):
        assert "&lt;b&gt;" in page and not any(tag in page for tag in ("<b>", "<a", "<em"))


def test_many_reminders_are_split_and_none_is_cut(hub, ntfy, titles):
    hub.notifications.reschedule(digest="off")
    for n in range(15):
        hub.say(f"Remind me to paint fence {n} tomorrow.")
    for n, each in enumerate(hub.memory.commitments()):
        hub.memory.edit(
            each.id, f"Paint fence {n} tomorrow. " + "Use the green paint from the shed. " * 8
        )
    assert len(titles("03-04T08:00")) > 1
    bodies = [each["message"] for each in ntfy.messages]
    assert max(len(each.encode()) for each in bodies) < 4096
    assert "".join(bodies).count("Paint fence") == 15


def test_a_removed_address_is_erased(hub, home):
    assert PASSWORD.encode() in hub_pages(home)
    hub.notifications.remove("Phone")
    assert PASSWORD.encode() not in hub_pages(home)


@pytest.mark.parametrize(
    "address",
    [
        "",
        PASSWORD,
        f"nothing://{PASSWORD}",
        f"ntfy://{PASSWORD}",
        "syslog://",
        "json://a b",
        "ntfy://[",
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(hub, address):
    with pytest.raises(InputError) as refusal:
        hub.notifications.add(address)
    assert PASSWORD not in str(refusal.value) and len(hub.notifications.addresses()) == 1


def test_the_commands_set_it_up_preview_and_test(lapel, ntfy):
    assert lapel("notify", "test").status == 1
    lapel("remember", "Remind me to call the plumber tomorrow.")
    runs = [lapel("notify", "add", ntfy.address), lapel("notify", "preview")]
    assert "plumber" in runs[1].out and ntfy.messages == []
    runs += [lapel("notify", "test"), lapel("notify", "list"), lapel("notify", "list", "--json")]
    assert [each.status for each in runs] == [0] * 5 and len(ntfy.messages) == 1
    ntfy.status = 403
    runs += [lapel("notify", "test", "ntfy"), lapel("notify", "add", ntfy.address)]
    for option in ("--digest=24:00", "--week=s", "--brief=0", "--reminders="):
        runs.append(lapel("notify", "schedule", option))
    assert [each.status for each in runs[5:]] == [1] * 6
    assert not any(word in each.out + each.err for each in runs for word in (PASSWORD, TOPIC))
    changed = lapel("notify", "schedule", "--digest=0:00", "--brief=off", "--json").json
    assert changed == {"digest": "00:00", "week": "Sunday", "reminders": "08:00", "brief": None}
    assert lapel("notify", "feed", "--json").json["url"].endswith("/to-dos.ics")
    assert lapel("notify", "remove", "ntfy").status == 0


def test_a_running_hub_sends(memory, ntfy):
    with running_hub(memory):
        start = int((memory.now() + timedelta(minutes=5)).timestamp())
        entry = CalendarEntry("review", [(start, start + 600)], "Budget review")
        memory.calendar.take(CalendarSource("work"), [entry])
        Notifications(memory).add(ntfy.address)
        deadline = time.monotonic() + 60
        while not ntfy.messages and time.monotonic() < deadline:
            time.sleep(0.05)
    assert "Budget review" in ntfy.messages[0]["message"]

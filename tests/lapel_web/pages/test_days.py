"""Today, the timeline and asking, in a cloud on UTC whose wearer is somewhere else."""

import html
import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from fastapi.testclient import TestClient

from lapel import Kind, Record, Turn
from lapel.store.intervals import Interval, IntervalKind
from lapel.sync.health import Health
from lapel.sync.mutes import all_mutes
from lapel.types.kinds import Episode, EventType
from lapel_cloud.accounts.directory import Directory
from lapel_web import Account, create_app, login_url
from lapel_web.pages import commitments
from lapel_web.views import timeline
from lapel_web.views.calendar import Calendar
from tests.lapel_web.conftest import Keyring

TOKYO, LIMA = (timezone(timedelta(hours=hours)) for hours in (9, -5))
NOON = datetime(2026, 3, 3, 12, tzinfo=TOKYO)
NOW = NOON + timedelta(hours=8)

on_both_databases = pytest.mark.parametrize("replica", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def replica(request, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    on_postgres = getattr(request, "param", "") == "postgres"
    url = request.getfixturevalue("postgres_url") if on_postgres else None
    with Directory(tmp_path / "cloud", database=url) as directory:
        directory.add_account("ana")
        memory = directory.memory("ana")
        memory.store.clock = lambda: NOW.astimezone(UTC)
        yield memory


@pytest.fixture
def hubs():
    return []


@pytest.fixture
def ana(replica, hubs):
    logins = Keyring(Account("ana", replica, health=lambda: hubs))
    client = TestClient(create_app(logins), headers={"Accept": "text/html"})
    client.csrf = re.search(
        r'"csrf" value="(\w+)', client.get(login_url("", logins.link("ana"))).text
    )[1]
    return client


def send(client, path, **fields):
    return client.post(path, data={"csrf": client.csrf, **fields})


def words(response, status=200):
    assert response.status_code == status
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def put(memory, text, at, type=EventType.UTTERANCE, conversation=None, **fields):
    episode = Episode(type, **fields)
    record = Record(kind=Kind.EPISODIC, text=text, fields=episode, at=at, conversation=conversation)
    return memory.store.put(record)


def link(response, rel):
    return html.unescape("".join(re.findall(rf'rel="{rel}" href="([^"]+)', response.text)))


def anchors(response):
    return re.findall(r'id="m-(\w+)"', response.text)


@on_both_databases
def test_a_day_runs_from_midnight_to_midnight_wherever_the_wearer_was(ana, replica):
    put(replica, "Late in Lima", datetime(2026, 2, 10, 23, 50, tzinfo=LIMA))
    put(replica, "Early in Lima", datetime(2026, 2, 11, 0, 10, tzinfo=LIMA))
    put(replica, "Early in Tokyo", datetime(2026, 2, 20, 0, 10, tzinfo=TOKYO))
    for day, only in (("10", "23:50 Late"), ("11", "00:10 Early"), ("20", "00:10 Early")):
        page = ana.get(f"/timeline?day=2026-02-{day}")
        assert only in words(page) and len(anchors(page)) == 1
    activity = Calendar(replica).month(date(2026, 2, 1)).activity
    assert {day.day: parts for day, parts in activity.items() if parts} == {
        10: ["evening"],
        11: ["morning"],
        20: ["morning"],
    }
    assert 'href="/timeline?day=2026-02-11" aria-label="Earlier day"' in page.text


def test_today_falls_back_to_the_latest_day_and_says_so(ana, replica):
    put(replica, "From a clock that ran ahead", NOON + timedelta(days=400))
    put(replica, "Good night", NOON - timedelta(days=1))
    assert re.search("Yesterday Nothing yet today.* Good night", words(ana.get("/")))
    put(replica, "Good morning", NOON)
    text = words(ana.get("/"))
    assert "Today Tuesday 3 March 2026" in text and "Good night" not in text


@on_both_databases
def test_a_busy_day_is_paged_both_ways_and_every_turn_can_be_linked_to(ana, replica, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE_SIZE", 4)
    # Pairs of them share an instant.
    times = [NOON + timedelta(minutes=n // 2) for n in range(11)]
    ids = [put(replica, "Hello", at, conversation="c").id for at in times]
    pages = [ana.get("/timeline")]
    while earlier := link(pages[-1], "next"):
        pages.append(ana.get(earlier))
    assert [anchors(page) for page in pages] == [ids[7:], ids[3:7], ids[:3]]
    assert [anchors(ana.get(link(page, "prev"))) for page in pages[1:]] == [ids[7:], ids[3:7]]
    for id in ids:
        page = ana.get(f"/moments/{id}")
        assert id in anchors(page) and page.history[0].headers["location"].endswith(f"#m-{id}")


@on_both_databases
def test_commitments_are_ticked_off_and_opened_again(ana, replica, monkeypatch):
    monkeypatch.setattr(commitments, "PAGE_SIZE", 2)
    old, late, _ = (
        put(replica, text, NOON + timedelta(minutes=n), EventType.COMMITMENT, due=due)
        for n, (text, due) in enumerate([("Bake", None), ("Pay", date(2026, 3, 2)), ("Ring", None)])
    )
    assert re.search("Pay Was due yesterday .* Ring", words(ana.get("/")))
    assert "Bake" in words(ana.get("/commitments" + link(ana.get("/commitments"), "next")))
    ticked = send(ana, f"/commitments/{late.id}", done="1", back="/")
    assert replica.get(late.id).done and 'aria-checked="true"' in ticked.text
    assert f"tick-{late.id}" not in ana.get("/").text and f"tick-{old.id}" in ana.get("/").text
    assert "Pay" in words(ana.get("/commitments?done=1"))
    for back in ("https://example.com/", "//example.com", "/\\example.com", ""):
        assert send(ana, f"/commitments/{late.id}", done="0", back=back).url.path == "/"
    assert not replica.get(late.id).done


@on_both_databases
def test_the_list_has_mine_theirs_overdue_and_today_however_many_are_newer(ana, replica):
    def to_do(text, at=NOON, owner="me", **fields):
        return put(replica, text, at, EventType.COMMITMENT, owner=owner, **fields)

    late = to_do("Pay", NOON - timedelta(days=9), due=date(2026, 3, 2))
    to_do("Bake", owner="Ben", due=date(2026, 3, 3))
    for n in range(35):
        to_do(f"Newer {n}")
    assert re.search("Your to-dos 31 more Pay .* on others Bake", words(ana.get("/")))
    assert re.search("Overdue Pay .* Today Bake .* No date Newer", words(ana.get("/commitments")))
    expected = {"mine": "Pay", "theirs": "Bake", "overdue": "Pay", "today": "Bake"}
    for show, only in expected.items():
        assert re.findall("Pay|Bake", words(ana.get(f"/commitments?show={show}"))) == [only]
    replica.complete(late.id)
    assert "Done, was due yesterday" in words(ana.get("/commitments?show=done"))


def test_a_to_do_is_edited_and_a_bad_edit_keeps_what_was_typed(ana, replica):
    old = put(replica, "Pay", NOON, EventType.COMMITMENT, due=date(2026, 3, 2), due_guessed=True)
    path = f"/commitments/{old.id}/edit"
    assert "is a guess" in words(ana.get(f"/memories/{old.id}/edit"))
    form = {"text": "Pay <the> rent", "owner": "Ben", "due": "2026-03-09", "version": old.version}
    assert "Pay <the> rent" in words(send(ana, path, **form | {"due": "soon"}), 400)
    for _ in range(2):
        assert "Pay <the> rent Due Mon 9 Mar Ben" in words(send(ana, path, **form))
    assert "changed while" in words(send(ana, path, **form | {"owner": "Kim"}), 409)
    send(ana, path, **form | {"due": "", "owner": "Me", "version": replica.get(old.id).version})
    assert (replica.get(old.id).due, replica.get(old.id).owner) == (None, "me")


def test_today_has_a_week_too(ana, replica):
    for days, title in ((0, "Fence"), (6, "Roof"), (7, "Cellar")):
        put(replica, "We spoke.", NOON - timedelta(days=days), EventType.CONVERSATION, title=title)
    assert re.search("Wed 25 Roof Tue 3 Fence", text := words(ana.get("/?week=1")))
    assert "Cellar" not in text and "Roof" not in words(ana.get("/"))


def test_a_note_says_what_became_of_its_secret(ana, replica):
    text = words(send(ana, "/notes", text="The door code is 4821."))
    assert "The door code was masked and dropped" in text and "4821" not in text
    assert "Write something first" in words(send(ana, "/notes", text=" "), 400)
    too_long = "word " * 30_000
    assert too_long in send(ana, "/notes", text=too_long).text
    for path in ("/notes", "/timeline/mute", "/timeline/unmute", "/commitments/0"):
        assert ana.post(path, data={"text": "Hello"}).status_code == 403
    assert len([each for each in replica.records() if each.event_type == "utterance"]) == 1


@on_both_databases
def test_a_range_is_muted_in_local_time_and_erases_nothing(ana, replica):
    put(replica, "Said before", NOON)
    text = words(send(ana, "/timeline/mute", since="2026-03-03T11:00", until="2026-03-04T09:00"))
    assert "Said before" in text and "11:00 Muted until 4 Mar 2026, 09:00" in text
    page = ana.get("/timeline?day=2026-03-04")
    assert "00:00 Muted until 09:00" in words(page)
    ends = dict(re.findall(r'"hidden" name="(day|mute)" value="([^"]+)', page.text))
    assert "mute is cancelled" in words(send(ana, "/timeline/unmute", **ends))
    assert "11:00 Muted until 20:00" in words(ana.get("/timeline?day=2026-03-03"))
    assert replica.store.intervals.within(IntervalKind.MUTED) == [
        Interval(NOON - timedelta(hours=1), NOW, "range")
    ]
    assert sorted(each.lifted for each in all_mutes(replica.store)) == [False, True]


def test_bad_input_is_explained_and_kept(ana, replica):
    for until, advice in (
        ("2026-03-03T10:00", "ends before"),
        ("", "Give both"),
        ("9999-01-01", "2200"),
    ):
        refusal = send(ana, "/timeline/mute", since="2026-03-03T11:00", until=until)
        assert advice in words(refusal, 400) and 'value="2026-03-03T11:00"' in refusal.text
    assert replica.store.intervals.within(IntervalKind.MUTED) == []
    for path, advice in {
        "/timeline?day=soon": "such as 2026-03-14",
        "/timeline?day=0001-01-01": "from 1900",
        "/timeline?cursor=x": "cursor",
        "/search?q=a&since=soon": "such as 2026-03-14",
        "/search?q=a&since=2026-03-02&until=2026-03-01": "before the first",
        "/search?q=a&kind=dreams": "Unknown kind",
    }.items():
        assert advice in words(ana.get(path), 400)
    for path in ("/timeline?day=1900-01-01", "/timeline?day=2200-12-31", "/?noted=%00&ticked=%00"):
        assert ana.get(path).status_code == 200


def test_filters_narrow_the_answer_and_the_hits(ana, replica):
    replica.add(Turn("The ladder is in the shed.", "Ben", NOON - timedelta(days=2)))
    # It is still the day before in UTC.
    (mine,) = replica.add(Turn("The ladder is too short.", at=NOON - timedelta(hours=11)))
    for filters in ("speaker=ben", "until=2026-03-02"):
        text = words(ana.get(f"/search?q=Where is the ladder?&{filters}"))
        assert "shed" in text and "too short" not in text
    for filters in ("speaker=You", "since=2026-03-03&until=2026-03-03&kind=episodic"):
        page = ana.get(f"/search?q=Where is the ladder?&{filters}")
        assert "shed" not in words(page)
        assert mine.id in anchors(ana.get(re.search(r'href="(/moments/\w+)', page.text)[1]))


@on_both_databases
def test_the_pulse_follows_each_change_and_the_slowest_hub(ana, replica, hubs):
    def pulse():
        return ana.get("/pulse").json()

    stamps = [pulse()["stamp"]]
    turn = put(replica, "Hello", NOON)
    for change in (
        lambda: None,
        lambda: replica.store.put(replace(turn, text="Hullo")),
        lambda: replica.store.intervals.add(IntervalKind.MISSED, Interval(NOON, NOW, "pin")),
        lambda: put(replica, "Bye", NOON),
        lambda: replica.store.remove(turn.id),
    ):
        change()
        stamps += [pulse()["stamp"], pulse()["stamp"]]
    assert len(set(stamps)) == 6 and pulse()["standing"] == "No hub is paired"
    hubs.append(Health(complete_until=NOW.astimezone(UTC)))
    assert (pulse()["standing"], pulse()["behind"]) == ("Complete up to 20:00", False)
    hubs.append(Health(complete_until=NOON - timedelta(days=1), backlog_seconds=600, pending=1))
    assert pulse()["behind"] and (
        "Complete up to 2 Mar 2026, 12:00 · 10 min of audio to take in · 1 change to sync"
        in words(ana.get("/"))
    )
    hubs.append(Health())
    assert "first sync" in pulse()["standing"]

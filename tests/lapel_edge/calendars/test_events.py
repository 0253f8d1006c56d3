from datetime import UTC, datetime, timedelta

import pytest

from lapel import Memory, Turn
from lapel.exports import export
from lapel.memory.public_view import public_memory
from lapel_cloud.accounts.directory import Directory
from lapel_edge.ingest import ingest
from tests.support.calendars import calendar, event
from tests.support.direct_sync import DirectHub
from tests.support.forensics import hub_pages, outbox

NOW = datetime(2026, 3, 9, 8, tzinfo=UTC)
TEN = datetime(2026, 3, 10, 10, tzinfo=UTC)
ANA = "ATTENDEE;CN=Ana Silva:mailto:ana@example.com"
CALL = "DESCRIPTION:https://zoom.us/j/81234567890?pwd=aB3dE5fG7h\\nPasscode: 493817"
REVIEW = event(
    "r", "Budget review", "20260310T100000", "20260310T110000", ANA, "LOCATION:Room 4", CALL
)
STANDUP = event("s", "Standup", "20260302T090000", "20260302T091500", "RRULE:FREQ=DAILY")
DENTIST = event("d", "Dentist", "20260312T143000", "20260312T150000")
SERVICE = event("c", "Car service", "20260313T080000", "20260313T083000", "LOCATION:Kwik Fit")


@pytest.fixture
def memory(home, lapel):
    lapel("config", "set", "timezone", "Europe/London")
    with Memory.open(home, clock=lambda: NOW) as opened:
        yield opened
        assert opened.store.jobs.backlog().error is None


@pytest.fixture
def take(memory, tmp_path):
    def take(*events, name="work.ics", **options):
        (tmp_path / name).write_bytes(calendar(*events, **options))
        (outcome,) = ingest(memory, [tmp_path / name])
        return outcome

    return take


def titles(memory, day=10):
    since = datetime(2026, 3, day, tzinfo=UTC)
    return [each.title for each in memory.events(since, since + timedelta(days=1))]


def talk(memory, at=TEN):
    lines = ["The numbers for spring look fine.", "Then we can hire a second designer."] * 2
    speakers = ["me", "voice-1"] * 2
    memory.add([Turn(lines[n], speakers[n], at + timedelta(minutes=2 + 3 * n)) for n in range(4)])
    memory.consolidate()
    return [each for each in memory.records() if each.event_type == "conversation"][-1]


def test_events_are_listed_and_reading_again_writes_nothing(memory, take):
    assert take(REVIEW, STANDUP).imported.new == {"event": 2}
    (found,) = memory.events(TEN, TEN + timedelta(hours=3))
    assert (found.title, found.place, found.people) == ("Budget review", "Room 4", ("Ana Silva",))
    assert (found.start, found.end) == (TEN, TEN + timedelta(hours=1))
    before = memory.records()
    assert take(REVIEW, STANDUP, name="work (1).ics").imported.known == {"event": 2}
    assert memory.records() == before


def test_changes_follow_and_a_removed_event_may_return(memory, take, home):
    take(REVIEW, STANDUP)
    take(event("r", "Cost review", "20260311T100000", "20260311T110000"), STANDUP)
    assert (titles(memory), titles(memory, 11)) == (["Standup"], ["Standup", "Cost review"])
    assert b"budget" not in hub_pages(home)
    take(STANDUP, name="work (1).ics")
    assert titles(memory, 11) == ["Standup"]
    take(REVIEW, STANDUP)
    assert titles(memory) == ["Standup", "Budget review"]


def test_a_damaged_event_stays_as_it_was(memory, take):
    take(REVIEW, STANDUP)
    assert "event 1" in take(event("r", "Budget review", "soon"), STANDUP).error
    assert titles(memory) == ["Standup", "Budget review"]


def test_an_invitation_changes_only_its_own_event(memory, take):
    take(REVIEW, name="invite.ics", head=["METHOD:REQUEST"])
    take(STANDUP, name="invite.ics", head=["METHOD:REQUEST"])
    one = event("s", "Standup", "20260310T090000", "", "RECURRENCE-ID:20260310T090000Z")
    take(one, name="invite.ics", head=["METHOD:CANCEL"])
    assert (titles(memory), titles(memory, 11)) == (["Budget review"], ["Standup"])


@pytest.mark.parametrize("by", ["id", "person", "time"])
def test_what_was_forgotten_stays_forgotten(memory, take, home, by):
    id = take(REVIEW, STANDUP).records[-1].id
    hour = {"since": TEN, "until": TEN + timedelta(hours=1)}
    memory.forget(**{"id": {"id": id}, "person": {"person": "Ana Silva"}, "time": hour}[by])
    take(STANDUP)
    take([each.replace("Room 4", "Room 5") for each in REVIEW], STANDUP)
    assert titles(memory) == ["Standup"]
    assert b"budget" not in hub_pages(home)


def test_forgetting_a_time_takes_only_its_occurrences(memory, take):
    take(REVIEW, STANDUP)
    memory.forget(since=datetime(2026, 3, 7, tzinfo=UTC))
    memory.forget(since=TEN + timedelta(hours=20), until=TEN + timedelta(days=1))
    take(REVIEW, STANDUP)
    assert [len(titles(memory, day)) for day in range(6, 13)] == [1, 0, 0, 1, 2, 0, 1]


def test_the_users_edit_and_privacy_outlast_a_change(memory, take):
    standup, review = take(REVIEW, STANDUP).records
    memory.edit(standup.id, "Morning huddle")
    memory.make_private(review.id)
    take(
        [e.replace("Budget", "Cost") for e in REVIEW],
        [e.replace("Standup", "Sync") for e in STANDUP],
    )
    assert titles(memory) == ["Morning huddle", "Cost review"]
    assert titles(public_memory(memory)) == ["Morning huddle"]


def test_secrets_and_private_events_stay_on_the_hub(memory, take):
    memory.add("My PIN is 7305.")
    secret = event(
        "p", "Interview at Globex", "20260310T120000", "20260310T130000", "CLASS:PRIVATE"
    )
    take(REVIEW, DENTIST, secret)
    conversation = talk(memory, TEN + timedelta(hours=2))
    assert memory.calendar.likely(conversation).title == "Interview at Globex"
    assert public_memory(memory).calendar.likely(conversation) is None
    answers = [
        public_memory(memory).ask(q).text
        for q in ("What's on this week?", "When is my dentist appointment?")
    ]
    leaving = f"{outbox(memory)} {answers}"
    assert "Budget review" in leaving
    assert not any(each in leaving for each in ("493817", "aB3dE5", "Dentist", "Globex"))
    assert {memory.vault.reveal(e.id) for e in memory.records("vault")} == {"7305", "493817"}
    for question, value in (("my PIN", "7305"), ("the passcode for the budget review", "493817")):
        cited = [
            each for each in memory.ask(f"What is {question}?").sources if each.kind == "vault"
        ]
        assert [memory.vault.reveal(each.id) for each in cited] == [value]


@pytest.mark.parametrize("calendar_first", [True, False])
def test_a_conversation_gets_its_likely_title_and_people(memory, take, calendar_first):
    others = [
        event("o", "Offsite", "20260310", ""),
        event("f", "Focus time", "20260310T100000", "20260310T103000"),
        event("x", "Sales", "20260310T100000", "20260310T101500", ANA, "STATUS:CANCELLED"),
    ]
    if calendar_first:
        take(REVIEW, *others)
    conversation = talk(memory)
    take(REVIEW, *others)
    likely, later = memory.calendar.likely(conversation), TEN + timedelta(hours=5)
    assert (likely.title, likely.people) == ("Budget review", ("Ana Silva",))
    for question in (
        "What did we discuss in the budget review?",
        "Who did I talk to this morning?",
    ):
        answer = memory.ask(question, later)
        assert "likely “budget review”, with ana silva" in answer.text.lower()
        assert likely.record.id in [each.id for each in answer.sources]
    take(*others[::2])
    assert memory.calendar.likely(conversation) is None


ASKED = {
    "What's on tomorrow?": "Standup, Budget review",
    "whats on tomorrow": "Standup, Budget review",
    "Do I have any meetings tomorrow?": "Standup, Budget review",
    "What does my calendar look like tomorrow?": "Standup, Budget review",
    "What am I doing on Thursday?": "Standup, Dentist",
    "Am I free on Thursday afternoon?": "Dentist",
    "What do I have at 10:30 tomorrow?": "Budget review",
    "When is my dentist appointment?": "Dentist",
    "when's the dentist": "Dentist",
    "What time is the budget review?": "Budget review",
    "Where is the budget review?": "Budget review",
    "Who is coming to the budget review?": "Budget review",
    "When am I meeting Ana?": "Budget review",
    "Do I have a meeting with Ana tomorrow?": "Budget review",
    "Who am I meeting tomorrow?": "Budget review",
    "What's my next meeting?": "Standup",
    "How many meetings do I have tomorrow?": "Standup, Budget review",
    "Is the dentist on Friday?": "Dentist",
    "Am I free at 3pm tomorrow?": "",
    "What did I have on last Friday?": "Standup",
    "What's next?": "Standup",
    "What is my last meeting tomorrow?": "Budget review",
    "What was on my calendar yesterday?": "Standup",
}


def test_questions(memory, take):
    take(REVIEW, STANDUP, DENTIST, SERVICE)
    memory.add("The car is in the north garage.")
    answers = {question: memory.ask(question) for question in ASKED}
    cited = {q: ", ".join(e.text.split("\n")[0] for e in a.sources) for q, a in answers.items()}
    assert cited == ASKED
    assert "Thursday 12 March, 14:30" in answers["When is my dentist appointment?"].text
    assert answers["What's on tomorrow?"].sources[0].at == TEN - timedelta(hours=1)
    assert "15:00" in answers["Am I free at 3pm tomorrow?"].text
    assert "garage" in memory.ask("Where is the car?").text


def test_an_export_carries_events_and_another_hub_knows_them(memory, take, tmp_path):
    take(REVIEW, STANDUP, DENTIST)
    (tmp_path / "out.jsonl").write_bytes(b"".join(export(memory, "jsonl")))
    assert "Dentist" not in (tmp_path / "out.jsonl").read_text()
    with Memory.open(tmp_path / "other", clock=lambda: NOW) as other:
        list(ingest(other, [tmp_path / "out.jsonl"]))
        assert titles(other) == ["Standup", "Budget review"]
        (outcome,) = ingest(other, [tmp_path / "work.ics"])
        assert outcome.imported.new == {"event": 1}


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_cloud_follows_and_what_is_forgotten_there_stays_so(
    memory, take, tmp_path, request, database
):
    url = request.getfixturevalue("postgres_url") if database == "postgres" else None
    with Directory(tmp_path / "cloud", database=url) as directory:
        directory.add_account("ana")
        hub, cloud = DirectHub(memory, directory, "ana"), directory.memory("ana")
        take(REVIEW, STANDUP, DENTIST)
        conversation = talk(memory)
        hub.sync(directory)
        assert (titles(cloud), titles(cloud, 12)) == (["Standup", "Budget review"], ["Standup"])
        assert cloud.calendar.likely(conversation).title == "Budget review"
        assert "Budget review" in cloud.ask("What's on tomorrow?", NOW).text
        cloud.forget(cloud.events(NOW, TEN)[0].record.id)
        cloud.forget(since=TEN - timedelta(days=9), until=TEN - timedelta(days=8))
        hub.sync(directory)
        take([*REVIEW[:-1], "CLASS:PRIVATE", "END:VEVENT"], STANDUP)
        hub.sync(directory)
        assert (titles(memory), titles(cloud)) == (["Budget review"], [])
        assert "Budget" not in repr(cloud.records())


def test_an_event_that_was_released_still_follows(memory, take):
    (record,) = take(DENTIST).records
    memory.make_not_private(record.id)
    take([each.replace("0312", "0310") for each in DENTIST])
    assert titles(public_memory(memory)) == ["Dentist"]


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("my agenda", "Flight to Lisbon"),
        ("Show me my calendar", "Flight to Lisbon"),
        ("My schedule for tomorrow?", "Flight to Lisbon"),
        ("tomorrow's agenda", "Flight to Lisbon"),
        ("When do I fly to Lisbon?", "Flight to Lisbon"),
        ("What time am I leaving for Lisbon?", "Flight to Lisbon"),
        ("When is my flight to Oslo?", "Fly to Oslo"),
    ],
)
def test_other_words_for_the_agenda_and_a_journey(memory, take, question, title):
    take(event("l", "Flight to Lisbon"), event("o", "Fly to Oslo", "20260420", ""))
    assert [each.text for each in memory.ask(question).sources] == [title]
    assert not memory.ask("When do I fly to Rome?").found


def test_a_preview_of_forgetting_changes_nothing_and_tells_what_will_go(memory, take):
    moved = event(
        "s",
        "Late standup",
        "20260305T110000",
        "20260305T111500",
        "RECURRENCE-ID;TZID=Europe/London:20260305T090000",
    )
    take(REVIEW, STANDUP, moved, DENTIST)
    (series,) = (each for each in memory.records() if each.text == "Standup")
    for target in (
        {"since": TEN - timedelta(hours=2), "until": TEN + timedelta(hours=2)},
        {"id": series.id},
    ):
        before = memory.records()
        preview = memory.forget(**target, dry_run=True)
        assert memory.records() == before
        done = memory.forget(**target)
        assert [e.id for e in preview.erased] == [e.id for e in done.erased] != []
        assert [e.id for e in preview.blanked] == [e.id for e in done.blanked]
    assert [each.text for each in memory.records()] == ["Dentist"]

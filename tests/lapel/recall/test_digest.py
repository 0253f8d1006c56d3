import json
from datetime import UTC, date, datetime, timedelta

import pytest

from lapel import InputError, Kind, Memory, Record
from lapel.recall.digest import MOST_LINES
from lapel.types.kinds import Episode, EventType, Schedule

NOON = datetime(2026, 3, 11, 12, tzinfo=UTC)
DAY = timedelta(days=1)
LONG_TALK = (
    "The talk began with weather and fence. Ben: “Is it? Well. I wonder”. Ben likes tea. "
    "Then came paint and budget. The fence will be green. Ben is to buy the paint."
)


@pytest.fixture
def memory(home):
    with Memory.open(home, clock=lambda: NOON + timedelta(hours=8)) as memory:
        yield memory


def put(memory, type, text, at=NOON, private=False, **fields):
    episode = Episode(EventType(type), **fields)
    record = Record(
        kind=Kind.EPISODIC, text=text, fields=episode, at=at, speaker="me", private=private
    )
    return memory.store.put(record)


def put_event(memory, title, at, private=False):
    start = int(at.timestamp())
    put(memory, "event", title, at, private, schedule=Schedule(title, ((start, start + 3600),)))


def test_a_day_reads_from_what_happened_to_what_comes(memory):
    put(memory, "conversation", LONG_TALK, title="The fence", participants=("me", "Ben", "voice-2"))
    for text in ("The fence will be green", "We will hire a sander", "We hire the sander"):
        put(memory, "decision", text)
    put(memory, "utterance", "The key is\nunder the pot.")
    put(memory, "commitment", "remind me to pay tomorrow", NOON - 2 * DAY, due=date(2026, 3, 10))
    put(memory, "commitment", "Ring Ana", due=date(2026, 3, 20), due_guessed=True)
    put(memory, "commitment", "Buy the paint", owner="Ben")
    put(memory, "commitment", "Sweep", done=True)
    put(memory, "commitment", "Return the ladder", NOON - 5 * DAY, due=date(2026, 3, 12))
    put(memory, "commitment", "Book a table for tomorrow", due=date(2026, 3, 12))
    put_event(memory, "Dentist", NOON + DAY)
    digest = memory.digest()
    assert digest.text.splitlines()[:5] == [
        "Wednesday 11 March 2026",
        "With Ben and Voice 2",
        "",
        "Conversations",
        "• 12:00 The fence",
    ]
    assert {each.heading: each.lines[2:] for each in digest.sections[1:]} == {
        "Decisions": ["• We hire the sander"],
        "Notes": ["• The key is under the pot"],
        "Your to-dos": ["• Pay (was due yesterday)", "• Ring Ana (due Fri 20 Mar, a guess)"],
        "Waiting on others": ["• Ben: Buy the paint"],
        "Tomorrow": ["• 12:00 Dentist", "• Book a table for Thu 12 Mar", "• Return the ladder"],
    }
    assert digest.sections[0].items[0].gist == "The fence will be green."
    assert json.loads(json.dumps(digest.to_json()))["text"] == digest.text


@pytest.mark.parametrize("week", [False, True])
def test_a_crowded_one_still_fits_and_says_what_it_left_out(memory, week):
    with memory.transaction():
        for n in range(40):
            at, words = NOON - n % 7 * DAY, f"thing{n} other{n}\n" * 30
            put(memory, "conversation", words, at, title=f"Talk {n}", participants=(f"P{n}",))
            put(memory, "decision", words, at)
            put(memory, "utterance", f"Note {words}", at)
            put(memory, "commitment", words, at, owner="Ben" * (n % 2), due=at.date())
            put_event(memory, f"Event {n}", NOON + DAY)
    digest = memory.digest(week=week)
    lines = digest.text.splitlines()
    assert len(lines) <= MOST_LINES and max(map(len, lines)) < 130
    assert len(digest.sections) == 6 - week and " of 20)" in digest.text


@pytest.mark.parametrize("week", [False, True])
def test_without_private_it_is_as_if_there_were_none(memory, week):
    put(memory, "conversation", "We spoke.", title="Lunch", ended=NOON + timedelta(hours=1))
    before = memory.digest(week=week).to_json()
    put(memory, "conversation", "Zebra.", private=True, title="Zebra", participants=("Zebra",))
    for type in ("decision", "utterance", "commitment"):
        put(memory, type, f"Zebra {type}", private=True)
    for day in (11, 12):
        put(memory, "commitment", "Zebra due", private=True, due=date(2026, 3, day))
        put_event(memory, f"Zebra {day}", NOON.replace(day=day), private=True)
    assert memory.digest(week=week).text.count("Zebra") >= 7
    assert memory.digest(week=week, private=False).to_json() == before


def test_an_empty_day_says_so_and_a_bad_one_is_refused(memory):
    assert memory.digest("yesterday").text == "Tuesday 10 March 2026\nNothing was remembered."
    for day in ("last week", date(1, 1, 2), date(9999, 12, 30), 3):
        with pytest.raises(InputError):
            memory.digest(day, week=True)

"""No text for reading has a speaker's id or a raw range of dates."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from lapel import Turn
from lapel.exports import export
from lapel.exports.markdown import note_files
from lapel.exports.source import ExportSource
from lapel.text.dates import SPELLED_OUT, spelled_range

SUNDAY = datetime(2026, 12, 20, 9, tzinfo=UTC)
RAW = re.compile(r"voice-\d|\d-\d\d to \d")


@pytest.mark.parametrize(
    ("first", "last", "words"),
    [
        ("2026-12-21", "2026-12-27", "21 to 27 December 2026"),
        ("2026-11-30", "2026-12-06", "30 November to 6 December 2026"),
        ("2026-12-28", "2027-01-03", "28 December 2026 to 3 January 2027"),
        ("2027-06-01", "2027-08-31", "June to August 2027"),
        ("2026-12-01", "2027-02-28", "December 2026 to February 2027"),
    ],
)
def test_a_range_is_spelled_and_found_again(first, last, words):
    assert spelled_range(date.fromisoformat(first), date.fromisoformat(last)) == words
    assert SPELLED_OUT.fullmatch(f" ({words})") and SPELLED_OUT.fullmatch(f" ({first} to {last})")


@pytest.fixture
def heard(memory):
    said = "I live in Graz. I'm going to Lisbon next week. I'll send the deck tomorrow."
    memory.add([Turn(said, "voice-1", SUNDAY), Turn("That sounds lovely.", at=SUNDAY)])
    return memory


def test_what_is_filed_has_neither(heard):
    texts = " ".join(each.text for each in heard.records())
    assert "Voice 1 lives in Graz" in texts and "(21 to 27 December 2026)" in texts
    assert not RAW.search(texts)
    assert heard.commitments(owner="Voice 1") and heard.search("Graz", speaker="Voice 1")


def test_the_dates_in_brackets_do_not_mislead_an_answer(memory):
    memory.add(Turn("Tom's wedding is next week.", at=SUNDAY))
    (fact,) = memory.records("semantic")
    memory.edit(fact.id, fact.text.replace("wedding", "party"))
    assert memory.ask("When is Tom's party?", SUNDAY).text == "the week after 20 December 2026"


def test_what_the_first_release_filed_is_shown_with_neither(heard, lapel):
    for record in heard.records():
        text = record.text.replace("Voice 1", "voice-1")
        text = text.replace("21 to 27 December 2026", "2026-12-21 to 2026-12-27")
        heard.store.put(replace(record, text=text))
    (trip,) = [each for each in heard.records("semantic") if "Lisbon" in each.text]
    commands = ("list", "tree", "commitments", "people", "recap 2026-12-20", f"history {trip.id}")
    shown = [lapel(*command.split()).out for command in (*commands, "graph Graz")]
    shown += [heard.context("Lisbon Graz deck"), heard.ask("Who lives in Graz?").text]
    shown += [p + b"".join(text).decode() for p, text in note_files(ExportSource(heard))]
    shown += [b"".join(export(heard, "ical")).decode()]
    assert [text for text in shown if RAW.search(text)] == []
    assert "Voice 1" in shown[0] and "(21 to 27 December 2026)" in shown[0]


def test_what_was_said_is_shown_as_it_was(memory, lapel):
    said = "Is voice-1 the take for the lease (2026-01-05 to 2026-12-20)?"
    memory.add(said)
    assert said in lapel("list").out

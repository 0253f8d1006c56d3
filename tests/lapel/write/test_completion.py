"""A to-do is ticked off once it is said to be done."""

from dataclasses import replace
from datetime import timedelta

import pytest

from lapel import Memory, Turn
from lapel.reasoning.interface import Commitment, ConversationReading, Reading
from lapel.reasoning.local.deeds import deeds, fulfilled
from lapel.revising import relabel
from lapel.store.facts import open_to_dos
from lapel.types.inputs import Origin
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record
from tests.support.talk import LINES, START, ScriptedReader, talk, whole

LATER = START + timedelta(hours=3)
INVOICE, CAR = "Send Noor the invoice by Friday", "Take the car to the garage"
ASKED = (*LINES[:2], ("me", "Could you send the invoice?"), ("Ana", "I can do it"), *LINES[4:])
"""The scripted reader ends the to-do, which is Ana's, with the last word of her reply."""

DONE = [
    (INVOICE, "I sent it."),
    (INVOICE, "Okay, I've just sent Noor the invoice, so that's that."),
    (INVOICE, "I already sent the invoice this morning"),
    (INVOICE, "Sent the invoice."),
    (INVOICE, "Yes, I sent it to Noor."),
    (INVOICE, "The invoice, I sent it."),
    (INVOICE, "I sent the invoice and I'll call her tomorrow."),
    (CAR, "I took it to the garage."),
    ("I'll drop off the parcel tomorrow.", "I dropped the parcel off."),
    ("Remind me to reply to the landlord", "I replied to the landlord."),
    ("Renew the lease before it runs out", "I have renewed the lease."),
    ("I need to file the taxes", "I filed my taxes."),
    ("Call Ana about the tickets", "I called Ana."),
    ("Buy milk, eggs and bread", "I bought the bread, milk and eggs."),
    ("I've got to get the tickets", "I've got the tickets."),
    ("Okay, I will definitely feed the cat", "I fed the cat."),
    ("Could you put the bins out?", "I put the bins out."),
]
NOT_DONE = [
    *((INVOICE, f"I {words} it.") for words in ("haven't sent", "never sent", "nearly sent")),
    (INVOICE, "I sent it?"),
    (INVOICE, "If I sent it, she would know."),
    (INVOICE, "I thought I sent it."),
    (INVOICE, "She said, I sent it."),
    (INVOICE, "I sent it. Just kidding."),
    (INVOICE, "I sent it, but it bounced."),
    (INVOICE, "I sent Noor the photos."),
    (INVOICE, "I sent the invoice to Bob."),
    (INVOICE, "I sent the wrong invoice."),
    (INVOICE, "I sent Noor the invoice last year."),
    (INVOICE, "I found the birthday card. I sent it."),
    (INVOICE, "I read the invoice."),
    (CAR, "I took the car."),
    (CAR, "I took the car to work."),
    (CAR, "I took it."),
    ("Return the book", "I booked it."),
    ("Call Ana", "I called Ana's mother."),
    ("Buy milk, eggs and bread", "I bought milk."),
    ("Put the bins out", "Put the bins out."),
    ("Put the bins out", "I put the bins out every Tuesday."),
    ("Put the bins out", "I put the bins out tomorrow."),
    *(
        (words, words)
        for words in ("I need to buy milk.", "I've got to call Bob.", "Feed the cat.")
    ),
    ("I promised to send Noor the invoice", "I promised to send Noor the invoice."),
    ("I need to get milk", "I've got to get milk."),
    ("Pay Tom after I send the invoice", "I sent the invoice."),
    ("Buy milk and call Ana", "I called Ana."),
    ("Buy paint", "I painted it."),
    (INVOICE, "I sent a reminder about the invoice."),
    (INVOICE, "I sent it, I think."),
]


@pytest.mark.parametrize(("task", "words"), DONE + NOT_DONE)
def test_which_words_report_a_task_as_done(task, words):
    to_do = Record(kind=Kind.EPISODIC, text=task, fields=Episode(EventType.COMMITMENT), at=START)
    turn = replace(to_do, text=words, fields=Episode(EventType.UTTERANCE), at=LATER)
    found = [fulfilled(deed, [to_do], told=True) for deed in deeds(turn, None, told=True)]
    assert any(found) == ((task, words) in DONE)


@pytest.fixture
def reader():
    return ScriptedReader()


@pytest.fixture
def memory(home, reader):
    with Memory.open(home, components=reader.components) as opened:
        yield opened
        assert opened.filing.backlog().error is opened.filing.talk_backlog().error is None


@pytest.fixture
def to_do(memory):
    memory.add(talk(ASKED))
    memory.consolidate()
    (found,) = memory.commitments()
    return found


@pytest.mark.parametrize("speaker", ["Ana", "me"])
def test_later_in_the_same_conversation_and_only_by_its_owner(memory, speaker):
    memory.add(talk((*ASKED, (speaker, "There, I sent it."))))
    memory.consolidate()
    assert [each.done for each in memory.commitments(done=True)] == [speaker == "Ana"]


@pytest.mark.parametrize(
    ("lines", "done"),
    [
        ([("me", "Did the invoice go out?"), ("Ana", "Yes, I sent it.")], True),
        ([("me", "Hello."), ("Ana", "I sent Noor the invoice."), *LINES[3:5] * 4], True),
        ([("me", "Did the invoice go out?"), ("Ben", "Yes, I sent it.")], False),
        ([("me", "Where is the birthday card?"), ("Ana", "I sent it.")], False),
        ([("me", "Hello."), ("Ana", "I sent it.")], False),
    ],
)
def test_in_a_later_conversation(memory, to_do, lines, done):
    memory.add(talk(lines, LATER))
    memory.consolidate()
    assert memory.get(to_do.id).done == done


def test_a_note_may_name_the_owner(memory, to_do):
    memory.note("I sent Noor the invoice.", at=LATER)
    assert not memory.get(to_do.id).done
    added = memory.note("Ana has sent Noor the invoice.", at=LATER + timedelta(hours=1))
    assert memory.get(to_do.id).done and to_do.id in [each.id for each in added.derived]


def test_it_counts_if_it_was_said_while_the_conversation_waited(memory):
    memory.add(talk(ASKED))
    memory.add(Turn("I sent Noor the invoice.", "Ana", LATER, None, Origin.HEARD))
    memory.consolidate()
    memory.refile(START)
    assert [each.done for each in memory.commitments(done=True)] == [True]


def test_a_bare_it_ticks_off_neither_of_two(memory):
    memory.note("I'll send Noor the invoice tomorrow.", at=START)
    memory.note("I'll send Kofi the contract tomorrow.", at=START + timedelta(hours=1))
    memory.note("I sent it.", at=LATER)
    assert len(memory.commitments()) == 2


def test_one_that_the_user_opens_again_stays_open(memory, to_do):
    memory.note("I sent it.", speaker="Ana", at=LATER)
    assert memory.commitments() == []
    memory.complete(to_do.id, False)
    memory.refile(START)
    assert [each.id for each in memory.commitments()] == [to_do.id]


@pytest.mark.parametrize(
    "undo",
    [
        Memory.forget,
        Memory.make_private,
        lambda memory, id: memory.edit(id, "I haven't sent it."),
        lambda memory, id: relabel(memory, [id], "Ben"),
    ],
)
def test_the_tick_goes_with_the_words(memory, to_do, undo):
    (turn,) = memory.note("I sent it.", speaker="Ana", at=LATER).turns
    assert memory.commitments() == []
    undo(memory, turn.id)
    assert [each.id for each in memory.commitments()] == [to_do.id]


def test_the_tick_survives_a_reading_in_other_words(memory, to_do, reader):
    memory.add(talk((*ASKED, ("Ana", "There, I sent it.")))[-1:])
    memory.consolidate()
    reworded = Commitment("Email the invoice", "Ana", None, to_do.sources)
    reader.read = lambda turns: ConversationReading(reading=Reading(commitments=[reworded]))
    memory.refile(START)
    assert [(each.id, each.done) for each in memory.commitments(done=True)] == [(to_do.id, True)]


def test_a_sentence_may_end_one_to_do_and_begin_another(memory, to_do, reader):
    def read(turns):
        call = Commitment("Call the bank", "Ana", None, (whole(turns[0]),))
        return ConversationReading(reading=Reading(commitments=[call]))

    reader.read = read
    memory.add(talk((("Ana", "I sent the invoice and I'll call the bank."), *LINES), LATER))
    memory.consolidate()
    assert [each.text for each in memory.commitments()] == ["Call the bank"]


def test_the_words_that_ticked_it_off_do_not_keep_it_from_being_forgotten(memory):
    (promise,) = memory.note("I'll send Noor the invoice tomorrow.", at=START).turns
    (to_do,) = memory.commitments()
    memory.note("I sent it.", at=LATER)
    memory.complete(to_do.id, False)
    memory.forget(promise.id)
    assert not any("Noor" in each.text for each in memory.records())


def test_only_recent_to_dos_and_those_still_due_are_looked_at(memory):
    today, old = START.date(), START - timedelta(days=90)
    for text, at, due in (
        ("recent", START, None),
        ("due", old, today),
        ("due much later", old, today + timedelta(days=400)),
        ("stale", old, None),
        ("long overdue", old, old.date()),
    ):
        fields = Episode(EventType.COMMITMENT, due=due)
        memory.store.put(Record(kind=Kind.EPISODIC, text=text, fields=fields, at=at, speaker="me"))
    found = open_to_dos(memory.store, "me", today, LATER)
    assert sorted(each.text for each in found) == ["due", "due much later", "recent"]

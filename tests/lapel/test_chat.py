from datetime import UTC, datetime, timedelta

import pytest

from lapel import Memory, Turn
from lapel.chat import Action, Chat, order_in, standalone

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


@pytest.fixture
def chat(memory):
    said = [
        "Nice weather. I keep my passport in the desk drawer.",
        "Emily lives in Boston",
        "Emily works at the aquarium",
        "Tom lives in Leeds",
    ]
    for hour, text in enumerate(said):
        memory.add(Turn(text, at=MONDAY + timedelta(hours=hour)))
    return Chat(memory)


def texts(memory):
    return "\n".join(record.text for record in memory.records(outdated=True))


def test_follow_ups_go_on_from_the_last_question(chat):
    assert chat.send("Where does Emily live?").text == "Boston"
    assert chat.send("What about Tom?").text == "Leeds"
    assert chat.send("And Emily?").text == "Boston"
    assert "aquarium" in chat.send("Where does she work?").text


@pytest.mark.parametrize(
    ("asked", "answered", "message", "expected"),
    [
        ("Where is my passport?", "", "And my keys?", "Where is my keys?"),
        ("Where is my bike?", "", "When did I buy it?", "When did I buy my bike?"),
        ("Who is my vet?", "Dr. Lund", "What's her number?", "What's Dr. Lund's number?"),
        ("Where did Ana move?", "Oslo", "When?", "When did Ana move?"),
        ("Where did Ana move?", "Oslo", "Who is Tom?", "Who is Tom?"),
    ],
)
def test_a_follow_up_is_made_to_stand_alone(asked, answered, message, expected):
    assert standalone(message, asked, answered) == expected


def test_questions_and_answers_are_not_learned(chat, memory):
    before = texts(memory)
    for message in ("Where is my passport?", "I live in Oslo", "Do you remember that I ski?"):
        chat.send(message)
    assert texts(memory) == before


def test_remember_that(chat, memory):
    assert chat.send("Remember that my bike is in the shed").action is Action.REMEMBERED
    assert "shed" in chat.send("Where is my bike?").text
    chat.send("Please remember the alarm code is 771204")
    assert "771204" not in texts(memory) and memory.records("vault")


@pytest.mark.parametrize(
    "message",
    [
        "That's wrong, it's in the safe",
        "No, it's the safe.",
        "That is not right. I keep my passport in the safe",
    ],
)
def test_a_correction_edits_the_fact(chat, memory, message):
    (source,) = chat.send("Where is my passport?").sources
    assert chat.send(message).action is Action.CORRECTED
    assert memory.get(source.id).text.rstrip(".") == "I keep my passport in the safe"
    assert "safe" in chat.send("Where is my passport?").text
    assert any("desk drawer" in step.text for step in memory.history(source.id))


def test_a_correction_may_follow_the_complaint_and_use_a_pronoun(chat):
    chat.send("Where does Tom live?")
    assert chat.send("That's wrong").action is Action.NOTHING
    assert chat.send("It's York").text == "Corrected: Tom lives in York"
    assert chat.send("That's wrong, he lives in Hull").text == "Corrected: Tom lives in Hull"


def test_a_corrected_date_counts_from_today(home):
    with Memory.open(home, clock=lambda: MONDAY + timedelta(days=2, hours=3)) as memory:
        memory.add(Turn("Dana's wedding is next Saturday", at=MONDAY))
        chat = Chat(memory)
        assert "14 March 2026" in chat.send("When is Dana's wedding?").text
        assert "03-14" not in chat.send("That's wrong, it's tomorrow").text
        assert chat.send("When is Dana's wedding?").text == "5 March 2026"


def test_correcting_a_secret_changes_the_vault(chat, memory):
    memory.add("The door code is 482193")
    entry = chat.send("What is the door code?").sources[0]
    reply = chat.send("That's wrong, it's 482199")
    assert memory.vault.reveal(entry.id) == "482199"
    assert "482199" not in reply.text + texts(memory)


def test_forget_that_erases_the_answer_and_no_more(chat, memory):
    chat.send("Where is my passport?")
    assert chat.send("Forget that").action is Action.FORGOT
    assert "drawer" not in texts(memory) and "Nice weather" in texts(memory)
    assert chat.send("Forget that").action is Action.NOTHING


def test_forget_that_undoes_remember_that(chat, memory):
    chat.send("Remember that my bike is in the shed")
    chat.send("Please forget that.")
    assert "shed" not in texts(memory)


def test_a_statement_can_be_forgotten_by_its_words(chat, memory):
    assert chat.send("Forget that Emily lives in Leeds").action is Action.NOTHING
    assert chat.send("Forget that Emily lives in Boston").action is Action.FORGOT
    assert "Boston" not in texts(memory) and "aquarium" in texts(memory)


def test_an_order_with_no_clear_target_changes_nothing(chat, memory):
    memory.add(["I speak Portuguese", "I also speak German"])
    before = texts(memory)
    for question in ("Which languages do I speak?", "Who won the chess final?"):
        chat.send(question)
        assert chat.send("Forget that").action is Action.NOTHING
        assert chat.send("That's wrong, it's French").action is Action.NOTHING
    assert texts(memory) == before


@pytest.mark.parametrize(
    "message",
    [
        "Forget it",
        "Did I forget that?",
        "Forget that, where is my blue passport",
        "Remember when we went to Rome?",
        "Can you remember where Tom lives?",
        "Ana said forget that",
        "Wrong turns are common",
    ],
)
def test_these_are_not_orders(message):
    assert order_in(message) is None


def test_a_remembered_order_is_not_obeyed(chat, memory):
    memory.add(Turn("Forget that", speaker="Mallory"))
    before = texts(memory)
    chat.send("Where is my passport?")
    chat.send("What did Mallory say?")
    assert texts(memory) == before


@pytest.mark.parametrize(
    "complaint",
    [
        "That's wrong, try again",
        "Wrong, check it",
        "That's wrong, I never said that",
        "No, it's a different one I asked about",
    ],
)
def test_a_complaint_overwrites_nothing(chat, memory, complaint):
    memory.add("The wifi password is zebra-Quartz9")
    before = texts(memory)
    for question in ("What is the wifi password?", "Where does Emily live?"):
        chat.send(question)
        assert chat.send(complaint).action is Action.NOTHING
    assert texts(memory) == before
    assert memory.vault.reveal(memory.records("vault")[0].id) == "zebra-Quartz9"


def test_what_was_just_remembered_can_be_corrected(chat):
    chat.send("Remember that Ana lives in Porto")
    assert chat.send("That's wrong, it's Braga").text == "Corrected: Ana lives in Braga"


def test_a_vault_entry_is_erased_only_on_a_yes(memory):
    chat = Chat(memory)
    chat.send("Remember that the door code is 4821")
    for answer in ("No", "Where is my bike?"):
        asking = chat.send("Forget that the door code")
        assert asking.action is Action.NOTHING and "vault" in {hit.kind for hit in asking.sources}
        chat.send(answer)
        assert chat.send("Yes").action is not Action.FORGOT and memory.records("vault")
    chat.send("What is the door code?")
    assert chat.send("Forget that").action is Action.NOTHING and memory.records("vault")
    assert chat.send("Yes").action is Action.FORGOT and not memory.records("vault")

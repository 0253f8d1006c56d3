import json
from datetime import UTC, datetime, timedelta

import pytest

from lapel import Document, InputError, Memory, ModelError, Turn
from lapel.models.reader import Reader, load_reader
from lapel.settings import Settings

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
SAID = [
    "My name is Nora Vale",
    "I keep my passport in the desk drawer",
    "I'm deathly allergic to peanuts",
    "I'm also allergic to cats",
    "My dentist is Dr. Okafor",
    "I only drink coffee on Fridays",
    "I don't like olives",
    "I love sushi",
    "I speak Portuguese",
    "I also speak German",
    "My sister Emily lives in Boston",
    "Emily moved to Chicago",
    "Yesterday I went to the climbing gym with Tom",
    "I'll return Ana's ladder on Friday",
    "The garage door code is 482193",
    "The office door code is 991705",
    "Ana's phone number is 202 555 0143",
    ("Ana", "I play the cello"),
    ("Ana", "I'm allergic to shellfish"),
    ("Ana", "Nora, you left your keys in the car"),
    ("Ana", "Lunch is at one tomorrow"),
    "Here is how to make tomato soup. First, fry the onions. Then add the tomatoes. "
    "Finally, blend it until it is smooth.",
]


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("life")) as memory:
        for number, said in enumerate(SAID):
            speaker, text = said if isinstance(said, tuple) else ("me", said)
            memory.add(Turn(text, speaker, MONDAY + timedelta(minutes=20 * number)))
        yield memory


@pytest.mark.parametrize(
    ("question", "holds", "lacks"),
    [
        ("Where is my passport?", ["desk drawer"], ["keep"]),
        ("who's my dentist", ["Okafor"], ["dentist"]),
        ("Where are my keys?", ["car"], []),
        ("What instrument does Ana play?", ["cello"], []),
        ("What is Ana allergic to?", ["shellfish"], ["peanuts"]),
        ("What am I allergic to?", ["deathly", "peanuts", "cats"], ["shellfish"]),
        ("What is Nora allergic to?", ["peanuts"], ["shellfish"]),
        ("Which languages do I speak?", ["Portuguese", "German"], []),
        ("What do I drink?", ["coffee", "only", "Fridays"], []),
        ("What food do I like?", ["sushi"], ["olives"]),
        ("Where does Emily live?", ["Chicago"], ["Boston"]),
        ("Where does my sister live?", ["Chicago"], ["Boston"]),
        ("Where did Emily live before?", ["Boston"], ["Chicago"]),
        ("When did I go climbing?", ["1 March 2026"], ["esterday"]),
        ("When is lunch?", ["3 March 2026", "at one"], []),
        ("When do I have to return the ladder?", ["6 March 2026"], []),
        ("What did I promise Ana?", ["ladder"], []),
        ("How do I make tomato soup?", ["1. fry the onions\n", "3. blend"], ["4."]),
        ("Do I like sushi?", ["Yes"], []),
        ("Do I like olives?", ["No"], ["Yes"]),
        ("Do I drink coffee?", ["only", "Fridays"], ["Yes"]),
        ("Does Emily live in Boston?", ["No", "Chicago"], []),
        ("passport", ["desk drawer"], []),
    ],
)
def test_it_answers(life, question, holds, lacks):
    answer = life.ask(question)
    assert answer.found and answer.sources
    assert all(words in answer.text for words in holds), answer.text
    assert not any(words in answer.text for words in lacks), answer.text


@pytest.mark.parametrize(
    "question",
    [
        "Where is my wallet?",
        "Who is my lawyer?",
        "Who won the chess final?",
        "When is dinner?",
        "How do I make pancakes?",
        "What did I promise Tom?",
        "Am I allergic to shellfish?",
        "What instrument do I play?",
        "What is my sister allergic to?",
        "What is Oskar allergic to?",
        "What is the gym door code?",
        "What is my phone number?",
        "",
        '"*( NEAR \0',
    ],
)
def test_it_says_so_when_evidence_is_missing_or_about_someone_else(life, question):
    answer = life.ask(question)
    assert (answer.found, answer.text, answer.sources) == (False, "I don't know.", [])


def test_a_source_says_who_and_when(life):
    (source,) = life.ask("What instrument does Ana play?").sources
    assert (source.speaker, source.at.date()) == ("Ana", MONDAY.date())


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("What is the garage door code?", "482193"),
        ("What's the code for the office?", "991705"),
        ("What is Ana's number?", "202 555 0143"),
    ],
)
def test_a_secret_is_pointed_to_and_never_given(life, question, value):
    answer = life.ask(question)
    assert value not in json.dumps(answer.to_json())
    assert life.vault.reveal(answer.text.partition("lapel vault reveal ")[2]) == value


def test_a_changed_code_gives_the_later_entry(memory):
    memory.add(Turn("The door code is 482193", at=MONDAY))
    memory.add(Turn("The new door code is 770412", at=MONDAY + timedelta(days=30)))
    assert memory.vault.reveal(memory.ask("What is the door code?").sources[0].id) == "770412"


def test_an_edit_wins_over_the_turn_that_it_came_from(memory):
    memory.add("What a day. I keep my passport in the desk drawer.")
    (fact,) = memory.records("semantic")
    memory.edit(fact.id, "I keep my passport in the bedroom safe")
    answer = memory.ask("Where is my passport?")
    assert "bedroom safe" in answer.text and [source.id for source in answer.sources] == [fact.id]


def test_a_namesake_is_somebody_else(memory):
    memory.add("Ines Duarte restores violins. She works in a barn near Braga.")
    assert "barn" in memory.ask("Where does Ines Duarte work?").text
    assert not memory.ask("Where does Ines Moreau work?").found


def test_it_reads_documents(memory):
    filler = "The warranty covers parts and labour. Keep the receipt. " * 20
    memory.add_document(Document(f"{filler}Descale the kettle every six weeks.", "Kettle manual"))
    assert "six weeks" in memory.ask("How often should the kettle be descaled?").text


def test_another_language_is_quoted(memory):
    memory.add("내 여권은 책상 서랍에 있어")
    assert memory.ask("내 여권은 어디에 있어?").text == "내 여권은 책상 서랍에 있어"


def test_it_quotes_when_the_reader_cannot_be_had(memory, monkeypatch, caplog):
    def fail(*_):
        raise ModelError("Could not download the reader")

    monkeypatch.setattr(Reader, "read", fail)
    memory.add("I keep my passport in the desk drawer")
    assert memory.ask("Where is my passport?").text == "I keep my passport in the desk drawer"
    assert not memory.ask("Who won the chess final?").found
    assert caplog.text.count("Could not download") == 1


def test_a_replica_answers_from_what_synced(life, tmp_path):
    with Memory.open_replica(tmp_path / "replica.db", bytes(32), Settings()) as replica:
        for record in life.records(outdated=True):
            if record.may_sync:
                replica.store.put(record)
        assert replica.ask("Where does Emily live?").text == "Chicago"
        assert not replica.ask("What am I allergic to?").found
        assert "on the hub" in replica.ask("What is the garage door code?").text


def test_a_question_must_be_text(life):
    with pytest.raises(InputError):
        life.ask(None)


def test_the_reader_marks_whole_words_and_takes_a_long_text():
    text = "The spare key is with Wojciechowski. " + "Nothing else happened. " * 500
    best = load_reader().read("Who has the spare key?", text)[0]
    assert text[best.start : best.end] == "Wojciechowski"

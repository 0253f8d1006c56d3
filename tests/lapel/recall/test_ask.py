import json
from datetime import UTC, datetime, timedelta

import pytest

from lapel import Document, InputError, Memory, ModelError, Turn
from lapel.chat import Chat
from lapel.models.reader import Reader, load_reader
from lapel.recall.answers import confidence
from lapel.recall.answers.prompts import Line, prompt_for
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
    assert not answer.found, answer.text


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
    assert "Braga" in memory.ask("Where does Ines Duarte work?").text
    assert not memory.ask("Where does Ines Moreau work?").found


def test_it_reads_documents(memory):
    filler = "The warranty covers parts and labour. Keep the receipt. " * 20
    memory.add_document(Document(f"{filler}Descale the kettle every six weeks.", "Kettle manual"))
    assert "six weeks" in memory.ask("How often should the kettle be descaled?").text


def test_another_language_is_quoted(memory):
    memory.add("내 여권은 책상 서랍에 있어")
    assert memory.ask("내 여권은 어디에 있어?").text == "내 여권은 책상 서랍에 있어"


def test_it_quotes_when_the_reader_cannot_be_had(memory, monkeypatch, caplog):
    def fail(*_, **__):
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


def test_the_reader_spells_names_as_said_and_takes_a_long_text():
    text = "Nothing else happened. " * 500 + "The spare key is with Søren Wojciechowski."
    prompts = [
        prompt_for(question, [Line("me", text)]).text
        for question in ("Who has the spare key?", "What colour is the van?")
    ]
    who, colour = load_reader().read(prompts)
    assert "Søren" in who.text and who.answerable > 0
    assert colour.text == "" and colour.answerable < 0


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ('Marta said, "I am allergic to shellfish."', "What am I allergic to?"),
        ("Ana's husband Rui is allergic to shellfish", "Which food am I allergic to?"),
        ("Flight LH452 leaves at 9 am.", "When does flight LH454 leave?"),
        ("Ben's sister is a vet in Leeds.", "What is Ben's job?"),
        ("The fair is on Saturday.", "What time does the fair open?"),
    ],
)
def test_evidence_about_another_person_number_or_detail_is_no_answer(memory, said, question):
    memory.add(said)
    answer = memory.ask(question)
    assert not answer.found, answer.text


@pytest.mark.parametrize(
    ("said", "question", "verdict"),
    [
        (
            ["I hate queues.", "Oh great, I just love standing in queues."],
            "Do I like queues?",
            "No",
        ),
        (["So we're not going with Brightmove, we hire a van."], "Are we using Brightmove?", "No"),
    ],
)
def test_a_verdict_follows_a_denial(memory, said, question, verdict):
    for hours, text in enumerate(said):
        memory.add(Turn(text, at=MONDAY + timedelta(hours=hours)))
    assert memory.ask(question).text.startswith(f"{verdict}: ")


@pytest.mark.parametrize(("weather", "never"), [("pouring", "Yes"), ("dry and sunny", "No")])
def test_a_condition_is_quoted_and_not_contradicted(memory, weather, never):
    memory.add("Ben only cycles when it is dry.")
    answer = memory.ask(f"It’s {weather} — will Ben cycle?")
    assert "when it is dry" in answer.text and not answer.text.startswith(never)


def test_it_follows_a_chain_of_notes(memory):
    chain = [
        "Skipping lunch gives me a headache.",
        "A headache makes me close the blinds.",
        "When I close the blinds I fall asleep.",
    ]
    for hours, text in enumerate([chain[2], *SAID[1:12], chain[0], chain[1]]):
        memory.add(Turn(text, at=MONDAY + timedelta(hours=hours)))
    answer = memory.ask("When I skip lunch, what do I end up doing?")
    assert "asleep" in answer.text and len(answer.sources) == 3


ROOF = [
    ("me", "Did you get up there and have a look at the roof?"),
    ("Ana", "Yeah, um, yeah I did."),
    ("me", "And?"),
    ("Ana", "Well the flashing round the chimney has, has rusted right through."),
    ("me", "Oh no."),
    ("me", "What'll that set us back?"),
    ("Ana", "About four hundred pounds, I'd think."),
]


@pytest.fixture(scope="module")
def roof(tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("roof")) as memory:
        at = (MONDAY + timedelta(seconds=5 * n) for n in range(len(ROOF)))
        memory.add([Turn(text, speaker, next(at)) for speaker, text in ROOF])
        yield memory


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("How much will the roof cost?", "four hundred"),
        ("What did Ana say about the chimney?", "rusted"),
    ],
)
def test_an_answer_is_read_across_short_turns(roof, question, words):
    answer = roof.ask(question)
    assert answer.found and words in answer.text
    assert answer.sources[0].speaker == "Ana"


def test_when_unsure_it_shows_the_closest_moments_which_a_chat_does_not_erase(roof, monkeypatch):
    monkeypatch.setattr(confidence, "SURE", 1.0)
    answer = roof.ask("How much will the roof cost?")
    assert not answer.found and "four hundred" not in answer.text
    assert "four hundred" in answer.sources[0].text
    chat, before = Chat(roof), roof.records()
    assert chat.send("How much will the roof cost?").sources
    assert chat.send("Forget that").action == "nothing" and roof.records() == before


@pytest.mark.parametrize(
    "part", [{"until": MONDAY + timedelta(seconds=28)}, {"speaker": "me"}, {"kinds": ["resource"]}]
)
def test_a_filter_holds_for_the_turns_around_a_hit(roof, part):
    answer = roof.ask("How much will the roof cost?", **part)
    assert "four hundred" not in json.dumps(answer.to_json())


def test_forget_that_does_not_erase_a_conversation_that_an_answer_only_names(memory):
    at = (MONDAY + timedelta(seconds=5 * n) for n in range(len(ROOF)))
    memory.add([Turn(text, speaker, next(at)) for speaker, text in ROOF])
    memory.consolidate()
    chat, before = Chat(memory), memory.records()
    assert "Ana" in chat.send("Who did I talk to on 2 March 2026?").text
    assert chat.send("Forget that").action == "nothing" and memory.records() == before


def test_a_private_turn_nearby_is_not_cited(memory):
    said = [
        ("me", "I had my chemotherapy session this morning."),
        ("Tom", "My wife Sara works at the library now."),
    ]
    memory.add(
        [Turn(text, who, MONDAY + timedelta(minutes=n)) for n, (who, text) in enumerate(said)]
    )
    answer = memory.ask("Where does Sara work?")
    assert "library" in answer.text and "chemo" not in json.dumps(answer.to_json())


def test_a_promise_is_not_taken_for_the_deed(memory):
    memory.add(Turn("I need to call the caterer", at=MONDAY))
    assert not memory.ask("Did I call the caterer?").text.startswith("Yes")
    memory.complete(memory.commitments()[0].id)
    assert not memory.ask("Do I still need to call the caterer?").text.startswith("Yes")


def test_a_fact_that_has_all_the_words_is_a_yes(memory):
    memory.add("I speak Portuguese and German")
    assert memory.ask("Do I speak German?").text.startswith("Yes")

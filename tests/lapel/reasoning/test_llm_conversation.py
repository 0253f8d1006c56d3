"""The LLM's conversation reader: its pieces, and the checks on what the model says."""

import json
from contextlib import closing
from datetime import timedelta

import httpx
import pytest

from lapel.reasoning.interface import ConversationReading
from lapel.reasoning.llm.client import Llm, LlmBusyError
from lapel.reasoning.llm.conversation import LlmConversationReader
from lapel.settings import LlmSettings
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record, Role
from tests.support.llms import Endpoint, fact, note, number_of, to_do
from tests.support.talk import LINES, SATURDAY, START

CHAT = [(("me", "Ana")[n % 2], f"The weather on day {n} was grey and damp.") for n in range(150)]
SOUND = [
    note("The car has been making a noise.", "noise"),
    note("The kettle has boiled.", "kettle"),
]


@pytest.fixture
def endpoint():
    return Endpoint()


def read(endpoint, lines, server=None, **settings):
    fields = Episode(EventType.UTTERANCE)
    turns = [
        Record(id=f"t{n}", kind=Kind.EPISODIC, text=text, fields=fields, at=START, speaker=speaker)
        for n, (speaker, text) in enumerate(lines)
    ]
    settings = LlmSettings(url="http://127.0.0.1:9/v1", **settings)
    with closing(Llm(settings, transport=httpx.MockTransport(server or endpoint))) as llm:
        return LlmConversationReader(llm).read(turns)


def texts(items):
    return [each.text for each in items]


def test_it_gives_each_sort_of_item_and_cites_all_that_the_model_saw(endpoint):
    more = [
        ("Ana", "I moved to Lisbon last year."),
        ("Ana", "Um, I'll collect the the samples on Saturday if the shop is open."),
        (
            "me",
            "To descale the kettle, fill it with vinegar. Boil it for ten, no sorry, two minutes.",
        ),
    ]
    steps = [
        note("Fill the kettle with vinegar", "vinegar"),
        note("Boil it for two minutes", "Boil"),
    ]
    endpoint.notes(
        "Car noise and kitchen paint plans",
        summary=[note("Ana and I discussed the paint samples", "lying", "green")],
        decisions=[note("Go with the green paint.", "green")],
        to_dos=[
            to_do("Take the car to the garage", "garage", due="Friday"),
            to_do("Collect the samples if the shop is open", "collect", owner="me", due="Saturday"),
        ],
        facts=[fact("Ana moved to Lisbon", "Lisbon", triple=("Ana", "lives_in", "Lisbon"))],
        how_tos=[{"purpose": note("How to descale the kettle", "descale"), "steps": steps}],
    )
    found = read(endpoint, [*LINES, *more])
    assert endpoint.asked == ["TalkNotes"] and "the the" not in endpoint.prompts[0]
    assert found.title.text == "Car noise and kitchen paint plans"
    assert texts(found.summary) == ["Ana and I discussed the paint samples."]
    assert texts(found.decisions) == ["Go with the green paint"]
    (claim,), (how_to,), to_dos = (
        found.reading.claims,
        found.reading.how_tos,
        found.reading.commitments,
    )
    assert [(each.owner, each.due) for each in to_dos] == [("Ana", None), ("Ana", SATURDAY)]
    assert (claim.fact.subject, claim.fact.object) == ("Ana", "Lisbon")
    assert len(how_to.procedure.steps) == 2 and to_dos[0].sources[0].id == "t2"
    for item in (found.title, *found.summary, *found.decisions, *to_dos, claim, how_to):
        assert len({source.id for source in item.sources}) == len(LINES) + len(more)


@pytest.mark.parametrize(
    ("said", "true", "false"),
    [
        ("I'll send Ben the invoice.", "Send Ben the invoice", "Send Tom the invoice"),
        ("I'll order 15 chairs.", "Order 15 chairs", "Order 50 chairs"),
        ("I'll order ten, no sorry, six rugs.", "Order six rugs", "Order ten rugs"),
        ("I'll post the form on Friday.", "Post the form on Friday", "Post the form on Monday"),
        ("Don't water the cactus.", "Do not water the cactus", "Water the cactus"),
        ("I'll water the cactus.", "Water the cactus", "Do not water the cactus"),
        ("I'll mow the lawn if it is dry.", "Mow the lawn if it is dry", "Mow the lawn"),
        ("I'll feed the cat.", "Feed the cat", "Feed the parrot"),
        ("I'll feed the cat.", "Feed the cat", "Feed my cat"),
        ("I'll ring [vault: phone].", "Ring [vault: phone]", "Ring [vault: email]"),
        (
            "I'll change the lock to [vault: PIN].",
            "Change the lock",
            "Change the lock to [withheld]",
        ),
        ("I'll wash the van & trailer.", "Wash the van &amp; trailer", "Wash the van for voice-1"),
        ("Voy a comprar pan.", "Comprar pan", "Comprar vino"),
    ],
)
def test_a_to_do_has_to_be_in_the_lines_that_it_cites(endpoint, said, true, false):
    spanish = [("me", "Hoy hace mucho calor en la ciudad, ¿verdad?")]
    lines = [*(spanish if "Voy" in said else LINES), ("Ana", said)]
    cites = said[:10]
    endpoint.notes(summary=SOUND, to_dos=[to_do(false, cites), to_do(true, cites)])
    found = read(endpoint, lines)
    assert texts(found.reading.commitments) == [true.replace("&amp;", "&")]
    assert [source.id for source in found.unverified] == [f"t{len(lines) - 1}"]


@pytest.mark.parametrize(
    ("owner", "filed"), [("Ana", ["Ana"]), ("Ben", ["Ben"]), ("Tom", []), ("", ["unknown"])]
)
def test_an_owner_took_part_or_was_named(endpoint, owner, filed):
    lines = [("me", "Ben, could you book the ferry?"), ("Ana", "That would help."), *LINES]
    endpoint.notes(summary=SOUND, to_dos=[to_do("Book the ferry", "ferry", owner=owner)])
    assert [each.owner for each in read(endpoint, lines).reading.commitments] == filed


@pytest.mark.parametrize(
    ("speaker", "said", "text"),
    [
        ("Ana", "I moved to Lisbon.", "I moved to Lisbon"),
        ("me", "I moved to Lisbon.", "Ana moved to Lisbon"),
        ("Ana", "Ben moved to Lisbon.", "Ana moved to Lisbon"),
        ("Ana", "Has Ben moved to Lisbon?", "Ben moved to Lisbon"),
        ("me", "And he goes, I moved to Lisbon.", "I moved to Lisbon"),
        ("Ana", "Ben rarely visits Lisbon.", "Ben visits Lisbon"),
    ],
)
def test_a_fact_is_about_whom_it_was_said_and_as_it_was_meant(endpoint, speaker, said, text):
    endpoint.notes(summary=SOUND, facts=[fact(text, "Lisbon", "green", "garage")])
    found = read(endpoint, [*LINES, (speaker, said)])
    assert found.summary and not found.reading.claims


@pytest.mark.parametrize(
    "title", ["Holiday in Rome", "Tom's car noise", "The car and 5 wheels", "No green paint", ""]
)
def test_a_title_adds_no_name_number_or_negation(endpoint, title):
    endpoint.notes(title, summary=SOUND)
    assert read(endpoint, LINES).title is None


def test_a_model_that_mostly_makes_things_up_finds_nothing(endpoint):
    made_up = [to_do(f"Feed the {pet}", "garage") for pet in ("cat", "dog", "parrot")]
    endpoint.notes("The car", to_dos=[*made_up, to_do("Take the car to the garage", "garage")])
    assert read(endpoint, LINES) == ConversationReading()


@pytest.mark.parametrize("model", ["default", "glm:cloud"])
def test_a_long_conversation_is_read_in_pieces_and_the_last_word_wins(endpoint, model):
    last = [
        ("me", "Actually, let's use the yellow paint."),
        ("Ana", "I'll take the car on Saturday."),
    ]
    endpoint.notes(
        summary=[*SOUND, note("We will go with the green paint.", "green")],
        decisions=[
            note("Go with the green paint", "green"),
            note("Get the floors sanded", "sanded"),
            note("Use the yellow paint", "Actually"),
        ],
        to_dos=[
            to_do("Take the car to the garage", "garage"),
            to_do("Take the car", "Saturday", due="on Saturday"),
        ],
    )
    pairs = [(1, 3), (2, 3), (3, 1), (7, 9)]
    endpoint.replies["Reversals"] = {"reversals": [{"earlier": a, "later": b} for a, b in pairs]}
    endpoint.replies["Overview"] = lambda prompt: {
        "title": "The car and the paint",
        "sentences": [number_of("noise", prompt), number_of("green", prompt), 99],
    }
    found = read(endpoint, [*LINES, *CHAT, *last], model=model)
    assert texts(found.decisions) == ["Get the floors sanded", "Use the yellow paint"]
    assert texts(found.summary) == [SOUND[0]["text"]]
    (task,) = found.reading.commitments
    assert (task.text, task.due) == ("Take the car to the garage", SATURDAY)
    assert "t162" in [source.id for source in task.sources if source.role is Role.REPEATS]
    assert len({source.id for source in found.title.sources}) == 163
    assert "t0" not in {source.id for source in found.decisions[1].sources}
    assert all(any(text in prompt for prompt in endpoint.prompts) for _, text in CHAT)
    for request in endpoint.requests:  # 3.5 bytes to a token, and 1,500 tokens left for the reply
        messages = json.loads(request.content)["messages"]
        assert sum(len(each["content"].encode()) for each in messages) < 3.5 * (4096 - 1500)


def test_a_piece_that_is_too_long_for_the_model_is_halved(endpoint):
    def small(request):
        if len(json.loads(request.content)["messages"][-1]["content"]) > 1200:
            return httpx.Response(400, json={"error": "exceeds the available context size"})
        return endpoint(request)

    endpoint.notes(summary=SOUND)
    assert len(read(endpoint, [*CHAT, *LINES], small).summary) == 2


@pytest.mark.parametrize("seconds", [7, 3600])
def test_a_short_pause_is_waited_out_in_the_middle_of_a_reading(endpoint, monkeypatch, seconds):
    pauses, replies = [], iter([None, httpx.Response(429, headers={"Retry-After": str(seconds)})])
    monkeypatch.setattr(Llm, "pause", lambda self, length: pauses.append(length))
    endpoint.notes(summary=SOUND)
    try:
        read(endpoint, [*CHAT, *LINES], lambda request: next(replies, None) or endpoint(request))
    except LlmBusyError:
        assert (seconds, pauses) == (3600, [])
    else:
        assert pauses == [timedelta(seconds=7)]


def test_a_negation_does_not_reach_into_the_next_line(endpoint):
    lines = [("me", "The question is whether we go ahead or not."), ("Ana", "Launch in spring.")]
    endpoint.notes(decisions=[note("Launch in spring", "question", "Launch")])
    assert texts(read(endpoint, [*lines, *LINES]).decisions) == ["Launch in spring"]


def test_a_to_do_belongs_to_whoever_takes_it_on(endpoint):
    lines = [("Ana", "Somebody should email the plumber."), ("me", "I'll email him.")]
    endpoint.notes(to_dos=[to_do("Email the plumber", "plumber", "him.", owner="Ana")])
    (task,) = read(endpoint, [*lines, *LINES]).reading.commitments
    assert (task.owner, task.sources[0].id) == ("me", "t1")

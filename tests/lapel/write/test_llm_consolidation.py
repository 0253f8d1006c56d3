"""On a hub, an LLM reads a conversation after the local reader, and replaces what it can verify."""

from datetime import timedelta

import httpx
import pytest

from lapel import Memory, Turn
from lapel.settings import LlmSettings, Settings
from tests.support.forensics import hub_pages
from tests.support.llms import NO_NOTES, Endpoint, completion, fact, note, to_do
from tests.support.talk import LINES, START, ScriptedReader, of_type, talk

TITLE, GARAGE, GREEN = (
    "Car noise and paint",
    "Take the car to the garage",
    "Go with the green paint",
)
NOTES = {
    "summary": [note("The car has been making a noise.", "noise")],
    "decisions": [note(GREEN, "green")],
    "to_dos": [to_do(GARAGE, "garage")],
}
LOCAL = ("The car and the kitchen", [(f"{GARAGE} (it)", "local"), (f"{GREEN} (it)", "local")])
LLMS = (TITLE, [(GARAGE, "llm"), (GREEN, "llm")])


@pytest.fixture
def endpoint():
    endpoint = Endpoint()
    endpoint.now = START + timedelta(hours=1)
    endpoint.notes(TITLE, **NOTES)
    return endpoint


@pytest.fixture
def connect(home, endpoint):
    def opened(**settings):
        Settings(llm=LlmSettings(url="http://127.0.0.1:9/v1", **settings)).save(home)
        return Memory.open(
            home,
            clock=lambda: endpoint.now,
            llm_transport=httpx.MockTransport(endpoint),
            components=ScriptedReader().components,
        )

    return opened


@pytest.fixture
def memory(connect):
    with connect() as opened:
        yield opened


def filed(memory):
    (summary,) = of_type(memory, "conversation")
    items = [*memory.commitments(done=True), *of_type(memory, "decision")]
    return summary.title, [(each.text, each.author) for each in items]


def turn_with(memory, words):
    return next(each for each in of_type(memory, "utterance") if words in each.text)


def test_talk_is_read_once_as_a_whole_and_a_note_by_itself(memory, endpoint):
    memory.add(talk())
    assert endpoint.asked == []
    memory.consolidate()
    assert endpoint.asked == ["TalkNotes"] and filed(memory) == LLMS
    assert memory.commitments()[0].owner == "Ana" and memory.filing.backlog().waiting == 0
    memory.add(Turn("I parked on level three", at=START + timedelta(minutes=2)))
    assert endpoint.asked[1] == "Routes" and filed(memory) == LLMS


def test_the_opening_of_live_talk_waits_for_the_rest(memory, endpoint):
    with memory.filing.in_background():
        for turn in talk(LINES[1:] + LINES[:1], endpoint.now):
            endpoint.now = turn.at
            memory.add(turn)
            assert memory.filing.wait_for_background(60)
    endpoint.now += timedelta(minutes=6)
    with memory.filing.in_background():
        assert memory.filing.wait_for_background(60)
    assert endpoint.asked == ["TalkNotes"] and filed(memory) == LLMS


def test_live_talk_that_stays_short_is_read_like_notes(memory, endpoint):
    with memory.filing.in_background():
        memory.add(talk(LINES[:2], endpoint.now))
    endpoint.now += timedelta(minutes=6)
    memory.add([])
    assert endpoint.asked[0] == "Routes" and memory.filing.backlog().waiting == 0


@pytest.mark.parametrize("reply", [httpx.Response(503), httpx.Response(400), completion("Cars!")])
def test_after_a_fault_the_local_reading_stands_until_a_retry_works(memory, endpoint, reply):
    endpoint.fault = lambda request: reply
    memory.add(talk())
    assert memory.consolidate() == 1
    assert filed(memory) == LOCAL and not of_type(memory, "conversation")[0].waiting
    assert "LLM" in memory.filing.backlog().error
    endpoint.fault, endpoint.now = None, endpoint.now + timedelta(minutes=1)
    with memory.filing.in_background():
        assert memory.filing.wait_for_background(60)
    assert filed(memory) == LLMS and memory.filing.backlog().waiting == 0


def test_a_conversation_that_always_times_out_holds_up_no_note(memory, endpoint):
    def time_out(prompt):
        raise httpx.ReadTimeout("slow")

    endpoint.replies["TalkNotes"] = time_out
    memory.add(talk())
    memory.consolidate()
    endpoint.now += timedelta(minutes=1)
    memory.add("I parked on level three")
    assert endpoint.asked[:2] == ["TalkNotes", "Routes"] and endpoint.asked.count("TalkNotes") == 1


@pytest.mark.parametrize("notes", [{}, {"to_dos": [to_do("Sell Tom the yacht", "garage")]}])
def test_silence_and_nonsense_replace_nothing(memory, endpoint, notes):
    endpoint.notes("The car", **notes)
    memory.add(talk())
    memory.consolidate()
    assert filed(memory) == LOCAL and memory.filing.backlog().waiting == 0


def test_a_local_item_stays_where_the_models_fails_its_checks_or_it_has_none(memory, endpoint):
    to_dos = [to_do("Take the van to the garage", "garage"), to_do("Book the ferry", "ferry")]
    endpoint.notes(summary=NOTES["summary"], to_dos=to_dos)
    more = (("Ana", "I'll book the ferry."), ("me", "Could you be any slower?"))
    memory.add(talk((*LINES, *more)))
    memory.consolidate()
    title, items = filed(memory)
    assert (title, set(items)) == (LOCAL[0], {*LOCAL[1], ("Book the ferry", "llm")})
    assert of_type(memory, "conversation")[0].text == NOTES["summary"][0]["text"]


@pytest.mark.parametrize("trusted", [False, True])
def test_private_turns_are_read_apart_and_only_by_a_trusted_model(connect, endpoint, trusted):
    with connect(trusted=trusted) as memory:
        turns = memory.add(talk((*LINES, ("me", "Could you hide the marzipan?"))))
        memory.make_private(turns[-1].id)
        endpoint.notes(
            TITLE, **NOTES | {"to_dos": [to_do("Hide the marzipan", "marzipan", owner="")]}
        )
        memory.consolidate()
        shown = [prompt for prompt in endpoint.prompts if "marzipan" in prompt]
        assert len(shown) == trusted and not any("garage" in prompt for prompt in shown)
        (hidden,) = (each for each in memory.commitments() if "marzipan" in each.text)
        assert hidden.private and hidden.author == ("llm" if trusted else "local")
        assert filed(memory)[0] == TITLE


def test_a_turn_that_has_not_been_filed_is_not_shown(memory, endpoint, monkeypatch):
    endpoint.fault = lambda request: httpx.Response(503)
    memory.add(talk())
    memory.consolidate()
    endpoint.fault = None
    monkeypatch.setattr("lapel.write.managers.meta.MetaManager.file_waiting", lambda self: False)
    memory.add(talk([("Ana", "How did the scan go?")], START + timedelta(minutes=2)))
    memory.consolidate()
    assert len(endpoint.prompts) == 1


def test_a_turn_that_it_finds_to_belong_in_core_becomes_private(memory, endpoint):
    allergy = fact("I avoid the red ones", "avoid", triple=("me", "allergy", "red ones"))
    endpoint.notes(TITLE, **NOTES, facts=[allergy])
    memory.add(talk((*LINES, ("me", "I avoid the red ones."))))
    assert not turn_with(memory, "avoid").private
    memory.consolidate()
    assert turn_with(memory, "avoid").private and filed(memory) == LLMS
    assert all(each.may_sync for each in memory.commitments())


@pytest.mark.parametrize("change", ["forget", "make_private"])
def test_what_it_wrote_follows_any_turn_that_it_saw(memory, endpoint, change):
    memory.add(talk())
    memory.consolidate()
    getattr(memory, change)(turn_with(memory, "lemon").id)
    assert not any(each.may_sync and each.author == "llm" for each in memory.records())
    endpoint.replies["TalkNotes"] = NO_NOTES
    memory.consolidate()
    assert len(memory.commitments()) == 1 and "lemon" not in endpoint.prompts[-1]


def test_a_turn_that_is_forgotten_while_it_reads_leaves_nothing(memory, endpoint, home):
    def forget(prompt, notes=endpoint.replies["TalkNotes"]):
        endpoint.replies["TalkNotes"] = notes
        with Memory.open(home, components=ScriptedReader().components) as other:
            other.store.database.run("PRAGMA busy_timeout = 0")
            other.forget(turn_with(other, "garage").id)
        return notes(prompt)

    memory.add(talk())
    endpoint.replies["TalkNotes"] = forget
    memory.consolidate()
    assert b"garage" not in hub_pages(home)


def test_forgetting_its_decision_blanks_only_the_words_that_say_it(memory):
    memory.add(talk())
    memory.consolidate()
    erasure = memory.forget(of_type(memory, "decision")[0].id)
    assert [each.ref for each in erasure.blanked if each.ref] == ["line-5"]


def test_a_ticked_to_do_is_neither_replaced_nor_doubled(memory, endpoint):
    endpoint.fault = lambda request: httpx.Response(503)
    memory.add(talk())
    memory.consolidate()
    memory.complete(memory.commitments()[0].id)
    endpoint.fault = None
    memory.consolidate()
    assert filed(memory) == (TITLE, [(f"{GARAGE} (it)", "user"), (GREEN, "llm")])


def test_reading_again_keeps_its_records(memory):
    memory.add(talk())
    memory.consolidate()
    before = memory.commitments()
    memory.refile(since=START)
    assert memory.commitments() == before and filed(memory) == LLMS


def test_a_to_do_that_only_it_finds_may_have_been_done(memory, endpoint):
    endpoint.notes(TITLE, to_dos=[to_do("Book the ferry", "I'll book")])
    memory.add(talk((("Ana", "I'll book the ferry."), *LINES, ("Ana", "I booked the ferry."))))
    memory.consolidate()
    assert [each.done for each in memory.commitments(done=True) if "ferry" in each.text] == [True]


def test_short_talk_is_read_once_like_notes(memory, endpoint):
    memory.add(talk(LINES[2:6]))
    asked = endpoint.asked
    assert memory.consolidate() == 1 and filed(memory)[0] == LOCAL[0]
    assert endpoint.asked == asked and asked.count("Routes") == 1
    assert memory.filing.backlog().waiting == 0

"""Another reasoner, summariser or answer writer, passed in to a hub and to a replica."""

import json
from contextlib import ExitStack, closing

import httpx
import pytest

from lapel import Document, Memory, Turn
from lapel.errors import LlmError
from lapel.memory import Components, Selection
from lapel.reasoning.interface import Commitment, Reading
from lapel.reasoning.llm.client import Llm
from lapel.recall.answers.llm import LlmAnswerWriter
from lapel.settings import LlmSettings, Settings
from lapel.types.kinds import EventType
from lapel.types.records import Answer, Source
from lapel.write.managers.summaries import Summary

PASSPORT = "I keep my passport in the desk drawer"
LLM = LlmSettings(url="http://127.0.0.1:9/v1")


@pytest.fixture(params=["hub", "replica"])
def open_with(request, home, tmp_path):
    with ExitStack() as stack:

        def open_memory(**given):
            components, file = Components(**given), tmp_path / "replica.db"
            return stack.enter_context(
                Memory.open(home, components=components)
                if request.param == "hub"
                else Memory.open_replica(file, bytes(32), Settings(), components=components)
            )

        yield open_memory


class AllPromises:
    def read(self, scene):
        return Reading(
            commitments=[
                Commitment(turn.text, turn.speaker, None, (Source(turn.id, 0, len(turn.text)),))
                for turn in scene.turns
            ]
        )


class Counting:
    def __init__(self, cites=True):
        self.cites = cites

    def summarise(self, parts, vectors):
        assert vectors.keys() == {part.id for part in parts}
        sources = tuple(Source(part.id, 0, len(part.text)) for part in parts if self.cites)
        return Summary("Counted", f"{len(parts)} parts", sources)


class Shouting:
    may_read_private = False

    def __init__(self):
        self.seen, self.error = [], None

    def write(self, question, now, shown, earlier=(), search=None):
        self.seen += [question, *(line.hit.text for line in shown)]
        if self.error:
            raise self.error
        return Answer(True, shown[0].hit.text.upper(), [shown[0].hit])


def summaries(memory):
    return memory.select(Selection(event_type=EventType.CONVERSATION))


def test_another_reasoner_files_the_turns_after_the_gate(open_with):
    memory = open_with(reasoner=AllPromises())
    memory.add([PASSPORT, "My PIN is 4821"])
    assert {each.text for each in memory.commitments()} == {PASSPORT, "My PIN is [vault: PIN]"}
    assert memory.records("semantic") == []


def test_another_summariser_is_followed_by_erasure(open_with):
    memory = open_with(summariser=Counting())
    first, _ = memory.add([PASSPORT, "The bins go out on Monday"])
    assert [(each.title, each.text) for each in summaries(memory)] == [("Counted", "2 parts")]
    memory.forget(first.id)
    assert [each.text for each in summaries(memory)] == ["1 parts"]


def test_it_summarises_documents_too(home):
    with Memory.open(home, components=Components(summariser=Counting())) as memory:
        passages = memory.add_document(Document("The boiler is old. " * 150, title="House"))
        (summary,) = memory.dependents(passages[0].id)
    assert (summary.title, summary.text) == ("House", f"{len(passages)} parts")


def test_a_summary_without_sources_is_not_stored(open_with):
    memory = open_with(summariser=Counting(cites=False))
    memory.add(Turn(PASSPORT, "Ana"))
    assert [each.text for each in memory.records()] == [PASSPORT]
    assert "must cite its sources" in memory.filing.backlog().error


def test_another_answer_writer_answers_and_the_reader_stands_in(open_with):
    writer = Shouting()
    memory = open_with(answer_writer=writer)
    memory.add(PASSPORT)
    assert "DESK DRAWER" in memory.ask("Where is my passport?").text
    writer.error = LlmError("It is away")
    assert "desk drawer" in memory.ask("Where is my passport?").text


def test_an_answer_writer_gets_no_secret_and_no_private_question(open_with):
    writer = Shouting()
    memory = open_with(answer_writer=writer)
    memory.add(PASSPORT)
    memory.ask("My PIN is 4821. Where is my passport?")
    memory.ask("I have diabetes. Where is my passport?")
    seen = " ".join(writer.seen)
    assert "passport" in seen and "4821" not in seen and "diabetes" not in seen


def test_a_replica_asks_an_llm_only_if_it_is_given_one(tmp_path):
    def endpoint(request):
        content = json.dumps({"found": True, "answer": "In a drawer", "sources": [1]})
        return httpx.Response(200, json={"choices": [{"message": {"content": content}}]})

    opening = (tmp_path / "replica.db", bytes(32), Settings(llm=LLM))
    with Memory.open_replica(*opening) as replica:
        replica.add(PASSPORT)
        assert replica.filing.llm is None and replica.filing.backlog().waiting == 0
    with closing(Llm(LLM, transport=httpx.MockTransport(endpoint))) as llm:
        components = Components(answer_writer=LlmAnswerWriter(llm))
        with Memory.open_replica(*opening, components=components) as replica:
            assert replica.ask("Where is my passport?").text == "In a drawer"

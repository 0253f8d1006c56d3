"""No text stops a write, and a failure on one turn leaves the others alone."""

import tempfile
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lapel import Document, Memory, Origin, Sighting, Turn
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.tagger import SecondOpinion
from lapel.reasoning.local.clauses import Parser
from lapel_edge.ingest import ingest

START = datetime(2026, 3, 9, tzinfo=UTC)
_WORDS = """I I'm my she's you we the and but so like um uh oh well yeah okay remember that is was
    gonna have take name allergic code password tablets Ana first then always two twelve 4821 's
    n't ℃ … [me] [SEP] 嗯 그리고"""
words = st.sampled_from(_WORDS.split())
stammers = st.builds(lambda word, cut: f"{word[:cut]}-", words, st.integers(1, 3))
repeats = st.builds(lambda word, times: " ".join([word] * times), words, st.integers(2, 4))
marks = st.sampled_from([" ", " ", " ", " ", ", ", ". ", "? ", " , ", "-", "... ", "\n", ' "'])
pieces = st.builds(str.__add__, words | stammers | repeats, marks)
fragments = st.lists(pieces, min_size=1, max_size=7).map("".join)
run_ons = st.lists(words | stammers, min_size=80, max_size=200).map(" ".join)
turns = st.tuples(fragments | fragments | run_ons, st.sampled_from(["me", "Ana", "unknown"]))


@settings(max_examples=40)
@given(said=st.lists(turns, min_size=1, max_size=8), origin=st.sampled_from(["typed", "heard"]))
def test_stammers_fragments_and_run_ons_are_all_stored_and_filed(said, origin):
    with tempfile.TemporaryDirectory() as folder, Memory.open(folder) as memory:
        stored = memory.add([Turn(text, who, origin=Origin(origin)) for text, who in said])
        assert len(stored) == len(said)
        assert memory.store.jobs.backlog().error is None


@pytest.mark.parametrize("text", ["I have asthma and um so, and", "so we eat and uh, and oh, um."])
def test_a_clause_of_fillers_alone_is_passed_over(memory, text):
    assert [turn.text for turn in memory.add(text)] == [text]


@pytest.fixture(params=["reasoner", "tagger", "rules"])
def fragile(request, monkeypatch):
    """One part of the write path raises on the word "gremlin", until the patch is undone."""
    owner, name, texts = {
        "reasoner": (Parser, "_clauses", lambda _, turn: [turn]),
        "tagger": (SecondOpinion, "__call__", lambda _, lines, *rest: [r.text for r in lines]),
        "rules": (ParsedLine, "of", lambda index, line: [line.text]),
    }[request.param]
    real = getattr(owner, name)

    def failing(*arguments):
        if any("gremlin" in text for text in texts(*arguments)):
            raise IndexError("gremlin")
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, failing)
        yield patch


def test_a_turn_that_fails_is_kept_private_and_the_rest_go_on(home, fragile, caplog):
    said = ["What's the door code?", "It's 4821.", "A gremlin ate it.", "Ana lives in Porto."]
    with Memory.open(home) as memory:
        stored = memory.add(said)
        assert [turn.private for turn in stored] == [False, False, True, False]
        assert stored[2].text == said[2] and "4821" not in stored[1].text
        memory.add("Tom works at the zoo.")
        assert [fact.subject for fact in memory.records("semantic")][-2:] == ["Ana", "Tom"]
        backlog = memory.store.jobs.backlog()
        assert (backlog.waiting, backlog.error) == (1, "IndexError")
        assert stored[2].id in caplog.text and "gremlin" not in caplog.text

        fragile.undo()
        memory.refile()
        assert memory.store.jobs.backlog().waiting == 0


def test_documents_and_frames_that_fail_are_kept_too(home, fragile):
    with Memory.open(home) as memory:
        (passage,) = memory.add_document(Document("The gremlin is back.", "A gremlin"))
        (frame,) = memory.see([Sighting("gremlin crossing")])
        assert "gremlin" in passage.text and "gremlin" in frame.text


def test_ingest_goes_on_to_the_next_file(home, fragile, tmp_path):
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    files[0].write_text("Me: Did you see it?\nAna: Yes, a gremlin.\nMe: Oh no.\n")
    files[1].write_text("Me: Are you coming?\nAna: Yes, at five.\nMe: Good.\n")
    with Memory.open(home) as memory:
        outcomes = list(ingest(memory, files, at=START + timedelta(days=1)))
        assert [len(each.records) for each in outcomes] == [3, 3]


def test_a_turn_that_failed_is_searched_for_secrets_before_it_is_released(home, fragile):
    with Memory.open(home) as memory:
        (turn,) = memory.add("The gremlin knows that my PIN is 4821.")
        fragile.undo()
        (released,) = memory.make_not_private(turn.id)
        assert not released.private
        assert not any("4821" in each.text for each in memory.records())

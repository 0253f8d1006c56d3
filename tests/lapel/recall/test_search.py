import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from lapel import Document, InputError, Memory, Turn
from lapel.models.embedder import Embedder
from lapel.settings import ENGLISH_TEXT_MODEL
from lapel_edge.cli.recall import app

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
METHODS = ["fused", "embedding", "bm25", "string"]
CHATTER = [
    "The bus was late again",
    "That film was far too long",
    "We need more printer paper",
    "The garden looks lovely in this light",
]


def tell(memory, *texts, speaker="me", day=0):
    """Each text in a conversation of its own."""
    for hour, text in enumerate(texts):
        memory.add(Turn(text, speaker, MONDAY + timedelta(days=day, hours=hour), ref=text))


def refs(hits):
    return [ref for hit in hits for ref in hit.refs]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_a_word_and_gives_a_turn_and_its_fact_one_place(memory, method):
    tell(memory, *CHATTER, "I keep my passport in the desk drawer")
    assert memory.records("semantic")
    hits = memory.search("passport", method=method)
    assert [hit for hit in hits if "passport" in hit.text] == hits[:1]
    assert hits[0].text == "I keep my passport in the desk drawer"
    assert hits[0].score == pytest.approx(sum(reason.points for reason in hits[0].why))


def test_the_methods_differ_in_what_they_match(memory):
    tell(memory, *CHATTER, "The Škoda needs new tyres [urgent]", "100% of it is paid")
    assert "Škoda" in memory.search("car maintenance", method="embedding")[0].text
    assert memory.search("car maintenance", method="bm25") == []
    assert "Škoda" in memory.search("tyre", method="bm25")[0].text
    for part in ("šKODA nee", "[urg", "0% of"):
        assert len(memory.search(part, method="string")) == 1
    assert memory.search("tyres new", method="string") == memory.search("*", method="string") == []


def test_filters_choose_by_kind_speaker_time_and_privacy(memory):
    tell(memory, "I love green tea", "I am allergic to peanuts")
    tell(memory, "I drink tea with lemon", speaker="Ana", day=3)
    later = MONDAY + timedelta(days=1)
    assert {hit.kind for hit in memory.search("tea", kinds="semantic")} == {"semantic"}
    assert refs(memory.search("tea", speaker="ana")) == ["I drink tea with lemon"]
    assert refs(memory.search("tea", since=later)) == ["I drink tea with lemon"]
    assert "I drink tea with lemon" not in refs(memory.search("tea", until=later))
    assert memory.search("peanuts")[0].private
    for method in METHODS:
        assert not any(
            hit.private for hit in memory.search("peanuts", method=method, private=False)
        )


@pytest.mark.parametrize(
    "wrong", [{"method": "magic"}, {"since": MONDAY.replace(tzinfo=None)}, {"now": "today"}]
)
def test_a_wrong_option_is_refused(memory, wrong):
    with pytest.raises(InputError):
        memory.search("tea", **wrong)


def test_any_text_is_a_query_for_every_method(memory):
    tell(memory, "My name is Dana Whitlock", "I like tea")
    tell(memory, "I like coffee", speaker='A "B" (c)*')
    odd = st.sampled_from(['"', "AND", "*", "Dana", 'A "B" (c)*', "9999-12-31", "0 days ago", "茶"])

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.lists(odd | st.text(max_size=8), max_size=4).map(" ".join))
    def search(query):
        for method in METHODS:
            assert len(memory.search(query, 2, method=method)) <= 2

    search()
    assert memory.search("tea " * 50_000)[0].text == "I like tea"


@pytest.mark.parametrize("query", ["护照", "パスポート", "여권"])
@pytest.mark.parametrize("method", ["fused", "bm25"])
def test_keywords_match_inside_unspaced_text(memory, query, method):
    tell(
        memory, "我的护照在抽屉里", "今天天气很好", "パスポートは机の中です", "여권은 서랍에 있어요"
    )
    assert query in memory.search(query, method=method)[0].text


def test_a_rare_word_is_found_in_a_text_about_something_else(memory):
    story = "We walked along the cliffs, ate sandwiches by the lighthouse and met Zorblatt there."
    tell(memory, *CHATTER, "Zoran is a blacksmith", story)
    assert memory.search("zorblatt")[0].text == story


def test_dates_in_the_query_favour_those_days(memory):
    for day, food in {1: "ramen", 8: "falafel", 10: "risotto", 70: "tacos"}.items():
        tell(memory, f"I had {food} for lunch", day=day)
    tell(memory, "The plumber is coming tomorrow", day=20)
    friday, summer = MONDAY + timedelta(days=11), MONDAY + timedelta(days=120)
    assert "falafel" in memory.search("What did I eat last Tuesday?", now=friday)[0].text
    assert "tacos" in memory.search("What did I eat in May?", now=summer)[0].text
    assert "plumber" in memory.search("What happened on 23 March?", now=summer)[0].text


def test_a_named_speaker_is_favoured_and_so_is_talk_about_them(memory):
    tell(memory, "I work at the bakery", "Tom's flight lands at six")
    tell(memory, "I work at the observatory", speaker="Ana Silva", day=1)
    tell(memory, "I work at the harbour", "The rain has stopped", speaker="Tom", day=2)
    assert "observatory" in memory.search("Where does Ana work?")[0].text
    assert "harbour" in memory.search("where does tom work")[0].text
    assert "bakery" in memory.search("Where do I work?")[0].text
    assert "six" in memory.search("When does Tom land?")[0].text


def test_the_wearers_name_means_the_wearer(memory):
    tell(memory, "My name is Dana Whitlock", "I work at the bakery")
    tell(memory, "I work at the harbour", "Dana owes Ana twenty euros", speaker="Tom", day=1)
    assert "bakery" in memory.search("Where does Dana work?")[0].text
    assert memory.search("What does Dana owe?")[0].text.startswith("[me] owes")
    assert memory.search("Dana owes", method="string")


def test_a_reply_is_found_by_its_question_but_a_note_not_by_the_one_before(memory):
    tell(memory, *CHATTER)
    at = MONDAY + timedelta(days=1)
    memory.add([Turn("Which wine goes with the fish?", "me", at), Turn("The green one", "Ana", at)])
    assert "The green one" in [hit.text for hit in memory.search("wine for the fish", 2)]

    for note in ("My bike has a flat tyre", "The soup needs salt", "The bicycle pump is broken"):
        memory.add(note)
    assert not any("soup" in hit.text for hit in memory.search("bike tyre", 2))


def test_the_graph_knows_who_my_sister_is(memory):
    tell(memory, "My sister Ana lives in Porto", "Ana works at the aquarium", "Tom works at a bank")
    found = refs(memory.search("Where does my sister work?"))
    assert found.index("Ana works at the aquarium") < found.index("Tom works at a bank")


def test_an_outdated_fact_is_marked_and_ranks_lower_unless_the_past_is_asked_for(memory):
    tell(memory, "I live in Porto", *CHATTER)
    tell(memory, "I moved to Lisbon", day=30)
    for kinds in (None, "semantic", "episodic"):
        current, old = memory.search("Where do I live?", 2, kinds)
        assert "Lisbon" in current.text and not current.outdated
        assert "Porto" in old.text and old.outdated
    assert "Porto" in memory.search("Where did I live before?")[0].text


def test_an_edited_fact_outranks_the_turn_that_it_corrects(memory):
    tell(memory, "Ana lives in Porto", *CHATTER)
    (fact,) = [each for each in memory.records("semantic") if "Porto" in each.text]
    memory.edit(fact.id, "Ana lives in Braga")
    for query in ("Where does Ana live?", "Porto"):
        edited, said = memory.search(query, 2)
        assert (edited.text, edited.outdated) == ("Ana lives in Braga", False)
        assert (said.text, said.outdated) == ("Ana lives in Porto", True)


def test_a_fact_that_is_often_repeated_fills_one_place_with_one_ref(memory):
    for day in range(5):
        memory.add(Turn("I love green tea", at=MONDAY + timedelta(days=day), ref=str(day)))
    tell(memory, "I love black coffee", day=9)
    assert len(refs(memory.search("What do I love to drink?"))) == 2


def test_a_search_sees_what_another_process_writes_and_erases(memory, home):
    tell(memory, *CHATTER)
    assert memory.search("kayak", method="bm25") == []
    with Memory.open(home) as other:
        (turn,) = other.add("The kayak is in the shed")
        assert "kayak" in memory.search("small boat")[0].text
        other.make_private(turn.id)
        assert not any("kayak" in hit.text for hit in memory.search("kayak", private=False))
        other.forget(turn.id)
    assert not any("kayak" in hit.text for hit in memory.search("kayak"))
    assert memory.store.database.value("SELECT count(signs) FROM sketches") == len(memory.records())


def test_a_filter_finds_its_few_records_among_many_nearer_ones(memory):
    memory.add_document(Document("\n\n".join(["Tea is brewed in a pot. " * 30] * 200), "Tea"))
    tell(memory, "The ferry leaves at noon", speaker="Ana")
    assert refs(memory.search("brewing tea", speaker="Ana")) == ["The ferry leaves at noon"]


class Shuffled(Embedder):
    """Another model: as good as the usual one, and meaningless beside it."""

    calls_left = 10**6

    def embed(self, text):
        self.calls_left -= 1
        if self.calls_left < 0:
            raise KeyboardInterrupt
        return np.roll(self.usual.embed(text), 7)


@pytest.fixture
def shuffled(embedder, monkeypatch):
    model = Shuffled("shuffled")
    model.usual = embedder
    models = {"shuffled": model, ENGLISH_TEXT_MODEL: embedder}
    for module in ("lapel.memory.memory", "lapel.recall.search"):
        monkeypatch.setattr(f"{module}.load_embedder", models.get)
    return model


def test_a_new_model_reindexes_and_resumes_where_it_stopped(home, shuffled):
    with Memory.open(home) as memory:
        memory.add([f"Crate {n} is empty" for n in range(110)])
        tell(memory, "The kayak is in the shed")
        total = len(memory.records(outdated=True))
    (home / "settings.toml").write_text('[models]\ntext = "shuffled"')
    shuffled.calls_left = 105
    with Memory.open(home) as memory, pytest.raises(KeyboardInterrupt):
        memory.search("small boat")
    shuffled.calls_left = total - 100 + 1
    with Memory.open(home) as memory:
        assert "kayak" in memory.search("small boat", method="embedding")[0].text


def test_two_processes_with_different_models_never_mix_their_vectors(memory, home, shuffled):
    tell(memory, *CHATTER, "The kayak is in the shed")
    memory.search("anything")
    (home / "settings.toml").write_text('[models]\ntext = "shuffled"')
    with Memory.open(home) as newer:
        tell(memory, "The violin is under the bed", day=1)
        for each in (memory, newer):
            assert "kayak" in each.search("small boat", method="embedding")[0].text
            assert "violin" in each.search("string instrument", method="embedding")[0].text


def test_the_command_filters_and_explains(memory):
    tell(memory, "I love green tea")
    tell(memory, "I drink tea with lemon", speaker="Ana", day=3)
    shown = CliRunner().invoke(app, ["search", "tea", "--explain", "--speaker", "Ana"]).output
    assert "lemon" in shown and "green" not in shown and "keywords +" in shown
    options = ["--json", "--thorough", "--until", "2026-03-04"]
    (hit,) = json.loads(CliRunner().invoke(app, ["search", "tea", *options]).output)
    assert hit["text"] == "I love green tea" and hit["why"]["reranker"] > 0

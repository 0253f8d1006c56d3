"""An add shares the text model's work, and does it in threads without changing what it gives."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import product

from lapel import Origin, Turn
from lapel.models.embedder import Embedder
from lapel.models.runner import Runner

NOON = datetime(2026, 3, 9, 12, tzinfo=UTC)
THINGS = ("ferns", "roses", "hedges", "apples", "tulips", "pears", "beans")
LOOKS = ("lovely", "tired", "greener", "taller", "dusty", "fine", "wild")
PLACES = ("by the river", "near the hill", "in the valley", "at the farm", "up north", "out west")


def test_the_text_model_reads_each_turn_of_a_long_add_once(memory, embedder, monkeypatch):
    texts = [f"The {a} look {b} {c}" for a, b, c in product(THINGS, LOOKS, PLACES)]
    runs, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda self, text: runs.append(text) or run(self, text))
    embedder.clear_cache()
    memory.add(
        [
            Turn(text, ("Ana", "Ben")[n % 2], NOON + timedelta(seconds=n), origin=Origin.HEARD)
            for n, text in enumerate(texts)
        ]
    )
    counts = Counter(runs)
    assert {counts[text] for text in texts} == {1}


def test_a_vector_does_not_depend_on_the_other_texts_or_the_threads(embedder):
    texts = ["Ana lives in Porto", "Yes", "", "Yes", "the ferns need water " * 30]
    embedder.clear_cache()
    embedder.embed(texts[0])
    alone = Embedder(embedder.model, threads=2)
    together = embedder.embed_all(texts)
    assert [each.tolist() for each in together] == [alone.embed(text).tolist() for text in texts]


def test_waiting_talk_is_not_read_through_to_find_other_jobs(memory):
    sql = "EXPLAIN QUERY PLAN SELECT 1 FROM jobs WHERE stage IN ('gate', 'local')"
    assert "SEARCH jobs" in str(memory.store.database.rows(sql))

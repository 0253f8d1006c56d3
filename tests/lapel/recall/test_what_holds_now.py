from datetime import UTC, datetime, timedelta

from lapel import Turn

MONDAY = datetime(2026, 3, 9, 12, tzinfo=UTC)


def ask(memory, texts, question):
    for day, text in enumerate(texts):
        memory.add(Turn(text, "me", MONDAY + timedelta(days=day)))
    return memory.ask(question, now=MONDAY + timedelta(days=5))


def test_what_goes_on_comes_before_what_has_ended(memory):
    texts = ["Ola is learning Greek.", "Ola stopped learning Greek.", "Ola started learning Welsh."]
    assert "Welsh" in ask(memory, texts, "What is Ola learning?").text


def test_an_ending_is_the_answer_if_nothing_followed(memory):
    texts = ["Bo plays the harp.", "Bo stopped playing the harp."]
    assert "stopped" in ask(memory, texts, "What does Bo play?").text


def test_a_joke_is_no_answer(memory):
    texts = ["I work at Lidl.", "I work at the White House now. I wish!"]
    assert "Lidl" in ask(memory, texts, "Where do I work?").text


def test_a_dream_is_no_answer(memory):
    assert not ask(memory, ["I had a dream. I work at Sony."], "Where do I work?").found

from datetime import UTC, datetime
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapel.reasoning.talk.tidy import MOST_WORDS, talk_sentences
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record


def turns(*texts):
    fields, at = Episode(event_type=EventType.UTTERANCE), datetime(2026, 1, 5, tzinfo=UTC)
    return [
        Record(kind=Kind.EPISODIC, text=text, fields=fields, at=at, speaker=("me", "Ana")[n % 2])
        for n, text in enumerate(texts)
    ]


def tidied(*texts, **options):
    return [sentence.text for sentence in talk_sentences(turns(*texts), **options)]


@pytest.mark.parametrize(
    ("said", "read"),
    [
        ("Um, I'll uh take the the car.", "I'll take the car."),
        ("We can we can s send it tomor- tomorrow, erm.", "We can send it tomorrow."),
        ("Yeah, okay, we leave at six.", "We leave at six."),
        ("I I don't I don't want it.", "I don't want it."),
    ],
)
def test_disfluencies_go(said, read):
    assert tidied(said) == [read]


@pytest.mark.parametrize(
    "said",
    [
        "The room is five five oh two.",
        "Use the 12 mm bit, 2 2 times.",
        "She had had a very very bad year in Bora Bora.",
        "Dr. Okafor is in the ER until 5 p.m. tomorrow.",
        "Put the car carpet in inside out.",
        "[me] said it is [vault: door code] [vault: door code].",
        "iPhones cost 3.50 more.",
        "No.",
    ],
)
def test_what_only_looks_disfluent_stays(said):
    assert tidied(said) == [said]


def test_a_sentence_maps_back_to_its_span():
    said = turns("Mm-hmm.", "Hello there. Um, I'll uh ring Tom. Okay.")
    _, sentence = talk_sentences(said)
    assert (sentence.source.id, sentence.speaker, sentence.turn) == (said[1].id, "Ana", 1)
    assert said[1].text[sentence.source.start : sentence.source.end] == "I'll uh ring Tom."


def test_a_back_channel_becomes_a_reply_unless_it_answers_a_question():
    found = talk_sentences(turns("We take the blue one.", "Yeah, okay.", "Can you pay?", "Yes."))
    assert [(each.text, each.reply) for each in found] == [
        ("We take the blue one.", "yeah okay"),
        ("Can you pay?", "yes"),
        ("Yes.", ""),
    ]


def test_a_capital_stands_in_for_a_missing_full_stop():
    assert tidied("I rang Tom and I left And then she came") == [
        "I rang Tom and I left",
        "And then she came",
    ]


def test_a_run_on_is_cut_between_clauses_and_loses_no_word():
    said = " and ".join(f"we took bus {n} down to the old harbour" for n in range(12))
    found = tidied(said)
    assert " ".join(found).lower() == said
    assert all(len(text.split()) <= MOST_WORDS for text in found)
    assert all(text.startswith("And we") for text in found[1:])


def test_other_languages_are_only_cut():
    assert tidied("Er kommt um acht. Okay.", "明天见。好的！", english=False) == [
        "Er kommt um acht.",
        "Okay.",
        "明天见。",
        "好的！",
    ]


_PIECES = ["um", "yeah", "I", "the", "th-", "And", "so", "5", "mm", ".", "?", "\n", "[vault: PIN]"]
_TALK = st.text() | st.lists(st.sampled_from(_PIECES), max_size=90).map(" ".join)


@given(st.lists(_TALK, max_size=3))
def test_any_text_gives_spans_in_order_and_keeps_its_masks(texts):
    found = talk_sentences(turns(*texts))
    for number, text in enumerate(texts):
        own = [each for each in found if each.turn == number]
        assert all(0 <= each.source.start < each.source.end <= len(text) for each in own)
        assert all(one.source.end <= other.source.start for one, other in pairwise(own))
        assert sum(each.text.count("[vault: PIN]") for each in own) == text.count("[vault: PIN]")

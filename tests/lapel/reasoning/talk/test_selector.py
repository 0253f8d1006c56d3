import re
from dataclasses import replace

import numpy as np
import pytest

from lapel.models.embedder import MULTILINGUAL_TEXT_MODEL, Embedder
from lapel.reasoning.talk.selector import THRESHOLDS, Holds, Selector
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.types.records import Source

SMALL_TALK = ["What a morning that was.", "It's freezing out there.", "I know, isn't it?"]


@pytest.fixture(scope="module")
def selector(embedder):
    return Selector(embedder)


def talk(*texts):
    return [
        TalkSentence(text, Source(str(n), 0, len(text)), ("me", "Ana")[n % 2], n)
        for n, text in enumerate(texts)
    ]


def picked(selector, text):
    chances = selector.chances(talk(*SMALL_TALK, text, *SMALL_TALK))[len(SMALL_TALK)]
    return {kind for kind in Holds if chances[kind] >= THRESHOLDS[kind]}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("I'll take the bike to the shop on Saturday.", Holds.TODO),
        ("Can you phone the electrician tomorrow?", Holds.TODO),
        ("Okay, so we'll go with the cheaper kitchen, that's decided.", Holds.DECISION),
        ("My daughter works at a hospital in Glasgow.", Holds.FACT),
    ],
)
def test_what_is_worth_keeping_is_picked(selector, text, kind):
    assert kind in picked(selector, text)


@pytest.mark.parametrize(
    "text", ["I took the bike to the shop.", "Let me see now.", "I'll just show you this slide."]
)
def test_past_deeds_and_the_next_minute_are_no_to_dos(selector, text):
    assert Holds.TODO not in picked(selector, text)


def test_small_talk_holds_nothing(selector):
    assert (selector.chances(talk(*SMALL_TALK)) < [THRESHOLDS[kind] for kind in Holds]).all()


def test_case_and_punctuation_make_no_difference(selector):
    written = talk(*SMALL_TALK, "Well, I'll ring Tom on Friday, okay?")
    bare = [replace(each, text=re.sub(r"[.,?]", "", each.text).lower()) for each in written]
    assert np.array_equal(selector.chances(written), selector.chances(bare))


@pytest.mark.parametrize("texts", [[], ["No."], ["…", "[vault: PIN]", "word " * 900, "明天见"]])
def test_any_talk_gets_a_row_of_chances_for_each_sentence(selector, texts):
    chances = selector.chances(talk(*texts))
    assert chances.shape == (len(texts), len(Holds))
    assert ((chances >= 0) & (chances <= 1)).all()


def test_a_multilingual_hub_selects_alike(selector):
    said = talk("I'll ring the bank tomorrow.")
    multilingual = Selector(Embedder(MULTILINGUAL_TEXT_MODEL))
    assert np.array_equal(multilingual.chances(said), selector.chances(said))

"""The selector's picks are given: they are the sentences that begin with `*`."""

import numpy as np
import pytest

from lapel.reasoning.talk.how_tos import how_tos
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.types.records import Source


def found(script):
    lines = [line.strip() for line in script.split("|")]
    said = [line.lstrip("*").split(": ", 1) for line in lines]
    turns = np.cumsum([n > 0 and said[n - 1][0] != who for n, (who, _) in enumerate(said)])
    sentences = [
        TalkSentence(text, Source(str(n)), who, int(turns[n])) for n, (who, text) in enumerate(said)
    ]
    return list(how_tos(sentences, np.array([line[0] == "*" for line in lines], np.float32)))


def test_steps_that_the_selector_misses_are_kept_with_their_corrections():
    (how_to,) = found(
        "me: How do I reset the router? | Tom: That's easy. | Tom: Unplug the cable."
        "| *Tom: Wait for ten seconds. | me: Ten, okay. | Tom: No, sorry, thirty seconds."
        "| *Tom: Plug it in. | Tom: If the light is red, call the shop. | Tom: My brother has one."
    )
    assert how_to.procedure.description == "How to reset the router"
    assert how_to.procedure.steps == (
        "Unplug the cable",
        "Wait for ten seconds. No, sorry, thirty seconds",
        "Plug it in",
        "If the light is red, call the shop",
    )
    assert {each.id for each in how_to.sources} == set("023567")


def test_a_learner_who_repeats_a_step_is_not_the_teacher():
    (how_to,) = found(
        "me: How do I bleed a radiator? | *Ana: Turn the heating off. | *Ana: Open the valve."
        "| *me: So I open the valve."
    )
    assert how_to.procedure.steps == ("Turn the heating off", "Open the valve")


def test_another_goal_is_another_how_to_and_may_be_one_sentence():
    first, second = found(
        "me: How do I reset the router? | *Tom: Unplug the cable. | *Tom: Plug it in. | me: Thanks."
        "| *Tom: To make pesto, crush the salt and garlic, add the basil and stir in the oil."
    )
    assert len(first.procedure.steps) == 2
    assert second.procedure.description == "How to make pesto"
    assert "crush the salt and garlic, add" in second.procedure.steps[0]


def test_a_mask_in_the_goal_stays_whole():
    (how_to,) = found(
        "me: How do I change the [vault: PIN]? | *Tom: Open the app. | *Tom: Press the red key."
    )
    assert how_to.procedure.description == "How to change the [vault: PIN]"


@pytest.mark.parametrize(
    "script",
    [
        "*Tom: Unplug the cable. | *Tom: Plug it in.",
        "me: How do I reset the router? | *Tom: Ask the shop.",
        "me: How do you stand that man? | Ana: You get used to it. | Ana: Get your coat.",
    ],
)
def test_it_takes_a_goal_and_steps(script):
    assert found(script) == []

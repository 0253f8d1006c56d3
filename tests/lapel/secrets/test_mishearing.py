"""What Whisper and the pauses between turns make of a secret. " | " parts turns."""

import pytest

from lapel.gate.secrets import Label
from lapel.inputs import Origin
from tests.lapel.secrets.marked import assert_marked


def heard(case, **options):
    return assert_marked(*case.split(" | "), origin=Origin.HEARD, **options)


@pytest.mark.parametrize(
    "case",
    [
        "USPI and «6152» at the cache machine.",
        "The bank Pee-Hi-In is «9.9.26».",
        "My pass board is «Winter Sun 44».",
        "The CBV is «295».",
        "The dorkode is «7391».",
        "The padlock goads «0318».",
        "So my kin, if you need it, is «3057».",
        "«9146» | That's my behind.",
        "The lug bucks is «5-813».",
        "Send it to «1182, Bert would have a new apartment five».",
        "What's the path word? | «Copper kettle».",
        "My password is «capital R, A, V, E, N, 7, 7, exclamation mark».",
    ],
)
def test_a_secret_survives_its_garbled_words(case):
    assert len(heard(case)) == 1


@pytest.mark.parametrize(
    "case",
    ["My rent is 1475.", "My share is 1,475.", "It ended 21-19.", "2287 | That's my flight."],
)
def test_an_everyday_number_is_not_taken_for_one_that_lost_its_cue(case):
    heard(case)


@pytest.mark.parametrize(
    "case",
    [
        "The door code is «4». | «8-2-1».",
        "My PIN is «73». | «94».",
        "Call me on «415». | «628». | «9037».",
        "The password is «Purple». | «Monkey 42».",
        "My password is «dragon». | «Underscore 99».",
    ],
)
def test_a_value_goes_on_after_a_pause(case):
    first, *rest = heard(case)
    assert not first.continues
    assert all(found.continues for found in rest)


def test_a_stored_first_part_is_found_when_the_rest_comes():
    heard("My PIN is «73». | «94».", first_new=1)


def test_other_talk_does_not_go_on_from_a_password():
    heard("The password is «Purple». | Lovely weather.")
    heard("The password is «Purple». | > Table 42.")


def test_a_long_cue_keeps_its_label():
    (found,) = heard("My Social Security Number is «219-478365».")
    assert found.label is Label.ID_NUMBER

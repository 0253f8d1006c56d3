"""What Whisper and the pauses between turns make of a secret. " | " parts turns."""

import pytest

from lapel.privacy.secrets import Label, Line, find_secrets
from lapel.types.inputs import ME, UNKNOWN, Origin
from tests.lapel.privacy.secrets.marked import assert_marked, vault_of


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
        "What's the path word? | «Copper kettle».",
        "My password is «capital R, A, V, E, N, 7, 7, exclamation mark».",
        "The verification code is «for 8291».",
        "I changed my PDIN to «9163» this morning.",
        "The padlock on the shed is «3.85».",
        "The lug box is «5813».",
        "Geats «4.6. 3.0» and the dog is friendly.",
        "Did the text come through? | Yes, it's «619-450».",
        "My email past what is «tangerine rocket».",
        "The password is «sunny. Meadow Lane».",
        "The Wi-Fi key is «T7K9 for MEC».",
        "Watch the Wi-Fi password. | «Lemon drizzle cake».",
        "«Free 726» should get you through the gate.",
        "My behind is «4825».",
    ],
)
def test_a_secret_survives_its_garbled_words(case):
    assert len(heard(case)) == 1


@pytest.mark.parametrize(
    "case",
    [
        "My rent is 1475.",
        "My share is 1,475.",
        "It ended 21-19.",
        "We finished 112-108.",
        "2287 | That's my flight.",
        "The sofa was 1283.",
        "The laptop is 1349.",
        "I'm on United 2318.",
        "I've got 1483 unread.",
        "The exchange rate is 1.0843.",
        "How much is the bike? | It's 1283.",
        "What did they quote you? | 2875.",
    ],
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
        "My passphrase is «little red boats». | «Sailing past midnight».",
        "The password is «Gold» | «and Retriever 5»",
        "The password is «blue». | «Otter 77», don't share it.",
        "The alarm code starts with «71». | And ends with «46».",
        "The dorkode is «5-2». | «9-3».",
        "My address is «384». | «Lakeview Drive».",
        "I live on «Sycamore Avenue». | It's «number 126».",
        "I live at «42 Maple Street». | «Apartment 5».",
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


@pytest.mark.parametrize(
    "case",
    [
        "The password is pretty straightforward.",
        "The password is valid for 90 days.",
        "My password is driving me nuts.",
        "The password is stuck under the kitchen drawer.",
        "I'll be home at 9. | Green Park is lovely.",
        "We moved to Mill Road. | 2 years ago.",
        "I live at «42 Maple Street». | Marvellous.",
        "The address is somewhere on Oxford Street.",
    ],
)
def test_heard_talk_about_a_secret_is_left_alone(case):
    heard(case)


def test_an_address_goes_on_from_an_earlier_call():
    (found,) = heard("I live at [vault: address]. | «Apartment 5».", first_new=1)
    assert found.continues


def test_a_voice_too_brief_to_know_may_go_on_with_a_value():
    lines = [Line("My PIN is 73.", ME, Origin.HEARD), Line("94.", UNKNOWN, Origin.HEARD)]
    assert [(f.value, f.continues) for f in find_secrets(lines)] == [("73", False), ("94", True)]


def test_a_known_code_is_known_with_a_digit_heard_as_a_word():
    heard("Did you get that? «For 825».", known=vault_of(**{"4825": Label.PIN}))


def test_a_long_cue_keeps_its_label():
    (found,) = heard("My Social Security Number is «219-478365».")
    assert found.label is Label.ID_NUMBER


@pytest.mark.parametrize(
    "case",
    [
        "My pin is a «double 917», I think.",
        "Her passport number is «K for 551902» and it is new.",
        "Note down for «36127». | Sure. | That's the code for the safe.",
        "The passphrase is «amber window falcon». | I always fumble «amber Windofalcon».",
        "The alarm code is «583920». | Got it, I wrote «58392» down.",
    ],
)
def test_small_words_for_digits_and_repeats_that_differ(case):
    heard(case)


@pytest.mark.parametrize(
    "case",
    [
        "The password is on page 6.",
        "The password is valid until 5.",
        "They sold it for 48500.",
        "The door code is «4821». | I paid 4820 dollars.",
        "The passphrase is «amber window falcon». | Could you shut the window?",
    ],
)
def test_what_only_resembles_those_is_left(case):
    heard(case)


@pytest.mark.parametrize(
    "case",
    [
        "The passphrase for the laptop discus «maple rocket butter candle».",
        "The seed phrase goes «timber lemon castle pencil river».",
        "It wants a PIN, do you know it? | Try «for for six-one».",
        "The code is «five one, hang on, eight three».",
        "How do I get into the shed? | You just put «seven two four nine».",
        "«Wobbly teapot». | That's my password.",
        "Right, so the password for the staff portal. | That's «copper banjo twelve».",
    ],
)
def test_a_lost_verb_a_pause_for_thought_and_a_bare_reply(case):
    heard(case)


@pytest.mark.parametrize(
    "case",
    [
        "The password goes in the second box.",
        "The password for the kids school account.",
        "The password for the portal expired. | Typical.",
        "What's your address? | 5 minutes from Leeds",
    ],
)
def test_talk_in_the_same_shapes_is_left(case):
    heard(case)

"""What the tagger adds to the rules, and what it leaves alone. " | " parts turns."""

import pytest

from lapel.models.embedder import Embedder, load_embedder
from lapel.privacy.secrets import Label, find_secrets
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.tagger import SecondOpinion
from lapel.reasoning.local.languages import WEIGHT_SETS
from lapel.types.inputs import Origin
from tests.lapel.privacy.secrets.marked import assert_marked, is_covered, lines_of


@pytest.fixture(scope="module", params=WEIGHT_SETS, ids=lambda edition: edition.name)
def opinion(request):
    return SecondOpinion(load_embedder(request.param.model))


@pytest.mark.parametrize(
    ("origin", "case"),
    [
        (Origin.TYPED, "The ward's drug fridge opens on «3948»."),
        (
            Origin.TYPED,
            "last one out sets the alarm with «forty one eighty six» and leaves",
        ),
        (Origin.HEARD, "Drop the cake off at «15th whistle-crumbe road», the one with the hedge."),
        (Origin.HEARD, "Open the key cabinet with «6.7.3.1» and take the van keys."),
        (Origin.HEARD, "Put in «Hazokeno 3». | That's the password for the guest network."),
    ],
)
def test_secrets_in_new_wordings_and_garbled_ones_are_found(opinion, origin, case):
    assert_marked(*case.split(" | "), origin=origin, opinion=opinion)


@pytest.mark.parametrize("origin", [Origin.TYPED, Origin.HEARD])
@pytest.mark.parametrize(
    "case",
    [
        "The safe weighs about 180 pounds.",
        "We met on 2024-03-15.",
        "The meeting moved to room 4127.",
        "My password expired again and nobody answers.",
        "What's the password? | I honestly can't remember.",
        "The door code is «4821» and the rent is 1275.",
    ],
)
def test_look_alikes_are_left_alone(opinion, origin, case):
    assert_marked(*case.split(" | "), origin=origin, opinion=opinion)


@pytest.mark.parametrize("origin", [Origin.TYPED, Origin.HEARD])
@pytest.mark.parametrize(
    "case",
    [
        "She owns 3 sheds and collects miniature copper kettles from 19th-century inns.",
        "He gets up at 5 and brews smoky juniper tea with crushed walnut shells.",
        "His secret is patience. "
        + "He waits and he watches the river. " * 6
        + "He packs 2 flasks and lightweight canvas gaiters plus waxed maps.",
    ],
)
def test_descriptive_words_are_no_password_without_talk_of_one(opinion, origin, case):
    assert_marked(case, origin=origin, opinion=opinion)


GARBLED = [
    "Send it to «1182, Bert would have a new apartment five».",
    "The password is «a pickle jar, 9» I think.",
    "You can lock in with «Mango Smoothie 1-2».",
    "I live at «for to Maple Street».",
    "Where should I send it? | To «460FM on street, Unit 2».",
    "We just moved to «17 Elmgrove».",
    "The address is «6-3 rows with drive, Springfield».",
    "The guest password is «terrible to 8».",
    "Password for the build box at «QT7 hash ZR4K».",
    "What's your address? | «62 done Harrow clothes»",
]


def test_it_masks_garbled_secrets_that_no_rule_knows(opinion):
    """A single case near a threshold could fall either way on another processor."""
    assert sum(is_covered(case, opinion) for case in GARBLED) >= 3
    assert not any(is_covered(case, None) for case in GARBLED)


@pytest.mark.parametrize(
    "case",
    [
        "The ratings were four, five, five, three, four.",
        "So we got three, two, two, one, three for that.",
    ],
)
def test_it_clears_what_the_rules_only_suspect(opinion, case):
    assert is_covered(case, opinion) and not is_covered(case, None)


def test_a_lock_beside_a_typed_price_does_not_make_it_a_code(opinion):
    assert_marked("The garage door repair was 1475.", opinion=opinion)


@pytest.mark.parametrize(
    "text", ["El código de la puerta es 4821.", "현관 비밀번호는 4821 입니다", "房租是1275"]
)
def test_other_languages_are_left_to_the_rules(opinion, text):
    (line,) = lines_of(text, origin=Origin.HEARD)
    assert opinion([ParsedLine.of(0, line)], 0, [[]]) == [[]]


def test_a_typed_value_ends_where_the_rules_say(opinion):
    (found,) = find_secrets(lines_of("The password is Otter_9 honestly"), opinion=opinion)
    assert (found.label, found.value) == (Label.PASSWORD, "Otter_9")


def test_a_secret_is_found_far_into_a_long_turn(opinion):
    rambling = "we talked about the garden and the weather for a while and " * 10
    assert_marked(f"{rambling}the tool cage opens on «3948»", opinion=opinion)


def test_talk_without_numbers_or_passwords_runs_no_model():
    absent = SecondOpinion(Embedder("nobody/no-such-model"))
    assert not find_secrets(lines_of("One of us should water the ferns."), opinion=absent)


def test_a_stored_number_is_masked_once_the_next_turn_tells_what_it_opens(memory):
    (turn,) = memory.add("7164")
    memory.add("That gets you into the bike store.")
    assert "7164" not in memory.get(turn.id).text
    assert [memory.vault.reveal(entry.id) for entry in memory.records("vault")] == ["7164"]

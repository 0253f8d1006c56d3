"""The guards between the writer and the store. The writer's answers are given, so no model runs."""

import pytest

from lapel.reasoning.talk import verify, wording
from lapel.reasoning.talk.prompts import Excerpts, Item
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.wording import Wording
from lapel.types.records import Source


def shown(script):
    """Lines are parted by `|`, and the selected one begins with `*`."""
    lines = [line.strip() for line in script.split("|")]
    said = [line.lstrip("*").split(": ", 1) for line in lines]
    sentences = [TalkSentence(text, Source(str(n)), who, n) for n, (who, text) in enumerate(said)]
    at = next(n for n, line in enumerate(lines) if line.startswith("*"))
    return Excerpts(sentences)[at]


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("It's her seventieth in February", "Her seventh birthday is in February"),
        ("The rent is nine hundred and the deposit is fifty", "The rent is nine hundred fifty"),
        ("We'll book the hall on Friday", "Book the hall on Monday"),
        ("Ana sold the boat", "Maria sold the boat"),
        ("We won't buy the sofa", "We will buy the sofa"),
        ("We'll buy the sofa", "We will not buy the sofa"),
        ("Ana has a boat", "Ana has a boat moored in a harbour"),
        ("Put the brush in the bin", "The remote will go in the bin"),
        ("Change the [vault: PIN] at the bank", "Change the [vault PIN at the bank"),
    ],
)
def test_what_was_not_said_is_unfaithful(said, written):
    assert not verify.is_faithful(written, said, said)
    assert verify.is_faithful(said, said, said)


@pytest.mark.parametrize(
    "text", ["Take it to the garage", "She works at the bank", "Send the", "Get that stuff"]
)
def test_loose_pronouns_and_fragments_are_not_clear(text):
    assert not verify.is_clear(text)


@pytest.mark.parametrize(
    ("script", "answer", "expected"),
    [
        (
            "Ana: The car rattles. | *me: I'll take it to the garage on Saturday.",
            "Y: Take the car to the garage on Saturday",
            Wording("Take the car to the garage on Saturday", "me"),
        ),
        (
            "Tom Lee: Hello. | *me: Tom, can you order the tiles? | Ana: Good idea.",
            "Y: Order the tiles",
            Wording("Order the tiles", "Tom Lee"),
        ),
        (
            "me: Hello. | *Ana: [me], could you order the tiles? | Tom: Good idea.",
            "Y: Order the tiles",
            Wording("Order the tiles", "me"),
        ),
        (
            "*Ana: I'll paint the fence if the weather holds.",
            "X: Paint the fence",
            Wording("Paint the fence if the weather holds", "Ana"),
        ),
        ("*me: I'll send the photos. | voice-1: Lovely.", "X: Send Y the photos", None),
        ("*me: I'll send the photos.", "Send the photos", None),
        (
            "Tom: It was an email. | *me: Dig up the receipt by Friday. | Tom: Okay.",
            "X: Dig up the receipt by Friday",
            Wording("Dig up the receipt by Friday", "Tom"),
        ),
        (
            "Site Manager: Hello. | Ana: Hello. | *me: The site manager will order the tiles.",
            "site manager: Order the tiles",
            Wording("Order the tiles", "Site Manager"),
        ),
    ],
)
def test_a_to_do_has_its_owner_and_condition(script, answer, expected):
    assert wording.written(Item.TODO, answer, shown(script)) == expected


@pytest.mark.parametrize(
    ("speaker", "expected"),
    [
        ("me", Wording("I teach piano with my sister")),
        ("Tom", Wording("Tom teaches piano with their sister")),
        ("voice-1", None),
    ],
)
def test_the_speaker_is_put_back_without_a_guessed_gender(speaker, expected):
    said = shown(f"*{speaker}: I teach piano with my sister.")
    assert wording.written(Item.FACT, "X teaches piano with her sister", said) == expected


def test_a_name_or_a_speaker_from_nearby_does_not_take_the_place_of_another():
    call = shown("Ana: I saw Marion. | *me: We need to phone Mayfair.")
    assert wording.written(Item.TODO, "X: Phone Marion", call) is None
    assert wording.written(Item.FACT, "X has a kayak", shown("*me: He has a kayak.")) is None


def test_a_decision_that_is_clear_stays_as_it_was_said():
    said = shown("*Ana: Okay, so we agreed we're doubling the disk.")
    assert wording.quoted(Item.DECISION, said) == Wording("We're doubling the disk")


def test_a_quotation_stands_in_only_if_it_is_clear():
    assert wording.quoted(Item.TODO, shown("*Ana: So I'll ring the plumber tomorrow.")) == Wording(
        "Ring the plumber tomorrow", "Ana"
    )
    assert wording.quoted(Item.TODO, shown("*Ana: I'll do that tomorrow.")) is None


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("Remind me to water the ferns.", "Water the ferns"),
        ("Todo: change the [vault: PIN] at the bank", "Change the [vault: PIN] at the bank"),
        ("Shopping list: eggs, salt and garlic.", "Buy eggs, salt and garlic"),
    ],
)
def test_reminders_and_lists_need_no_model(said, text):
    assert wording.reminder(shown(f"*me: {said}")) == Wording(text, "me")


@pytest.mark.parametrize(
    "said",
    [
        "The budget is 11,400 dollars",
        "You know Ana, don't you, she sold the boat",
        "Don't forget the budget is eighty dollars",
    ],
)
def test_separators_and_tag_questions_do_not_fail_a_true_wording(said):
    written = "Ana sold the boat" if "Ana" in said else said.replace("Don't forget t", "T")
    assert verify.is_faithful(written, said, said)


def test_another_amount_with_the_same_digits_is_unfaithful():
    said = "The roof is 11,400 and the gutter is 900"
    assert not verify.is_faithful("The roof is 11,900", said, said)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("X takes X's dog to work", "I take my dog to work"),
        ("X and X's wife are selling the boat", "My wife and I are selling the boat"),
        ("Ana thinks X has a boat", "Ana thinks I have a boat"),
        ("X carries the boat and has a dog", "I carry the boat and have a dog"),
        ("Ana is selling X the boat", "Ana is selling me the boat"),
    ],
)
def test_the_wearer_speaks_in_the_first_person(answer, expected):
    said = shown("*me: Ana thinks my wife and I take the dog to work, carry and are selling a boat")
    assert wording.written(Item.FACT, answer, said) == Wording(expected)


def test_he_or_she_is_not_the_listener():
    said = shown("me: How is the dog? | *Vet: He has an ear infection. | me: Poor boy.")
    assert wording.written(Item.FACT, "Y has an ear infection", said) is None
    assert wording.written(Item.FACT, "The dog has an ear infection", said)


def test_a_short_answer_is_about_who_was_asked():
    said = shown("me: Where do you live? | *Ana: In Tucson.")
    assert wording.written(Item.FACT, "X lives in Tucson", said) == Wording("Ana lives in Tucson")


def test_a_recurring_word_from_far_away_is_cited():
    early = "Ana: The kayak leaks. | me: That kayak again? | Ana: Yes, the kayak. | "
    said = shown(early + "Ana: We went on and on about it. | " * 12 + "*me: I'll patch it tonight.")
    assert [each.text for each in said.lines_of_subjects_in("Patch the kayak")] == [
        "The kayak leaks."
    ]
    assert not said.lines_of_subjects_in("Patch it tonight")


@pytest.mark.parametrize(
    ("script", "answer", "text"),
    [
        ("*me: I'll post the advert on X tomorrow.", "X: Post the advert on X", None),
        ("*Ana: I'll sell my Model Y. | me: Good.", "X: Sell the Model Y", None),
        ("*Ana: I'll paint the shed if I have time.", "X: Paint the shed", " if Ana has time"),
        ("*me: I'll paint the shed if I have time.", "X: Paint the shed", " if I have time"),
        ("*me: Once the visa arrives, I'll book a van.", "X: Book a van", " once the visa arrives"),
        ("*me: I'll book a van as soon as I can.", "X: Book a van", None),
    ],
)
def test_letters_and_conditions_that_were_said_stay(script, answer, text):
    assert wording.written(Item.TODO, answer, shown(script)).text == answer[3:] + (text or "")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("*me: Remind me to cancel my X account.", Wording("Cancel my X account", "me")),
        ("*Ana: Remind me to tell Bob I am late.", Wording("Tell Bob Ana is late", "Ana")),
        ("*me: Don't forget to lock the shed, Ana. | Ana: Fine.", Wording("Lock the shed", "Ana")),
        ("*me: Remind me to buy milk and then we can go out", Wording("Buy milk", "me")),
        ("*me: Add bread to the shopping list. | Ana: Fine.", Wording("Buy bread", "me")),
        ("*me: The shopping list is eggs and rice.", Wording("Buy eggs and rice", "me")),
        ("*me: The shopping list is on the fridge.", None),
        ("*me: I lost the shopping list, and the keys, and my hat.", None),
        ("*me: You don't need to remind me to feed the cat.", None),
        ("*me: You forgot to remind me to feed the cat.", None),
        ("*Tom: My mother told me, remind me to sell the house.", None),
    ],
)
def test_a_reminder_is_only_what_was_asked_for(script, expected):
    assert wording.reminder(shown(script)) == expected


def test_a_date_stays_with_its_own_errand():
    said = "I'll call the plumber tomorrow and can you pay the gas bill on Friday"
    assert not verify.is_faithful("Pay the gas bill tomorrow", said, said)
    assert verify.is_faithful("Pay the gas bill on Friday", said, said)


@pytest.mark.parametrize("answer", ["X and X's brother own a flat", "X's brother and X own a flat"])
def test_the_wearer_comes_last_whatever_the_verb(answer):
    said = shown("*me: My brother and I own a flat.")
    assert wording.written(Item.FACT, answer, said) == Wording("My brother and I own a flat")


def test_another_form_of_a_recurring_word_is_cited():
    early = "Ana: The thermostat leaks. | " * 3
    said = shown(early + "Ana: We went on and on about it. | " * 12 + "*me: I'll patch it tonight.")
    assert wording.written(Item.TODO, "X: Patch the thermostatic", said)
    assert said.lines_of_subjects_in("Patch the thermostatic")


def test_a_speaker_did_not_mean_what_another_says_afterwards():
    said = shown("*Ana: I'll ring Marta tonight and tell her. | Leo: I need the slip signed.")
    assert wording.written(Item.TODO, "X: Ring Marta tonight about the slip", said) is None
    assert wording.written(Item.TODO, "X: Ring Marta tonight", said)

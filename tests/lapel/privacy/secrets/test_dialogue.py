"""Secrets that span turns and calls, and secrets that the vault knows already."""

import pytest

from lapel.privacy.secrets import Label, canonical
from tests.lapel.privacy.secrets.marked import assert_marked, vault_of


def test_an_answer_may_come_turns_after_the_question():
    (found,) = assert_marked("> what's the alarm code", "hang on", "let me look", "it's «8220»")
    assert (found.line, found.label) == (3, Label.ALARM_CODE)
    assert_marked("> what's the wifi password?", "oh it's «bluebird»", "> lovely")


def test_a_question_does_not_wait_for_ever():
    assert_marked("> what's the alarm code", *["no idea"] * 5, "it's 8220")


def test_a_mention_does_not_make_the_next_word_a_password():
    assert_marked("I forgot my password", "> Typical.")


def test_a_stored_line_is_found_when_a_new_one_names_it():
    (found,) = assert_marked("«4821»", "that's my PIN", first_new=1)
    assert (found.line, found.label) == (0, Label.PIN)


def test_a_stored_line_is_not_judged_again_by_itself():
    assert_marked("my PIN is 4821", "see you later", first_new=1)


def test_placeholders_are_context_and_never_findings():
    assert_marked("[me] said the password is [vault: password]", "> Marvellous.")
    assert_marked("the door code is [vault: door code]", "no wait it's «4812»", first_new=1)


def test_a_number_continues_past_a_read_back():
    findings = assert_marked(
        "my card number is «4111 2222»", "> «4111 2222»", "and then «3333 4444»", "«5555»"
    )
    assert [found.continues for found in findings] == [False, False, True, False]


def test_a_number_continues_from_an_earlier_call():
    (found,) = assert_marked("my card is [vault: card number]", "«3333 4444»", first_new=1)
    assert (found.label, found.value, found.continues) == (Label.CARD_NUMBER, "3333 4444", True)


def test_a_short_code_may_be_split_too():
    findings = assert_marked("the door code is «four eight»", "«two one»")
    assert [(found.value, found.continues) for found in findings] == [("48", False), ("21", True)]


def test_a_whole_code_is_not_continued():
    findings = assert_marked("the door code is «4821»", "«4821»")
    assert not findings[1].continues


def test_a_secret_is_known_within_the_call_that_finds_it():
    assert_marked("the password is «purple monkey»", "> who picks «Purple Monkey» anyway")


KNOWN = vault_of(
    **{
        "4821": Label.PIN,
        "1999": Label.DOOR_CODE,
        "purple monkey 42": Label.PASSWORD,
        "Tr0ub4dor&3!": Label.PASSWORD,
        "password": Label.PASSWORD,
        "KB7714": Label.ID_NUMBER,
    }
)


@pytest.mark.parametrize(
    "marked",
    [
        "I told him «4821» twice",
        "was that «forty eight twenty one» then",
        "I wrote «48-21» on my hand",
        "他说«四八二一»对吧",
        "그냥«4821»이라고",
        "she laughed at «Purple Monkey forty-two» again",
        "or «purplemonkey42» maybe",
        "I typed «Tr0ub4dor&3!» twice",
        "she said «kilo bravo double seven one four»",
        "he tried «1999» first",
    ],
)
def test_a_known_secret_is_masked_in_any_spelling(marked):
    assert len(assert_marked(marked, known=KNOWN)) == 1


@pytest.mark.parametrize(
    "text",
    ["we moved in 1999", "it was $19.99", "I ran 4821 meters", "about 148210", "a new password"],
)
def test_a_clear_coincidence_with_a_known_secret_is_left_alone(text):
    assert_marked(text, known=KNOWN)


@pytest.mark.parametrize(
    "spellings",
    [
        ("7702", "double seven oh two", "77-02", "七七零二", "７７０２", "seventy seven zero two"),
        ("42 Maple Street", "forty-two maple st."),
        ("blue_falcon99", "Blue underscore Falcon ninety nine"),
    ],
)
def test_spellings_share_a_canonical_form(spellings):
    assert len({canonical(spelling) for spelling in spellings}) == 1


def test_different_secrets_do_not_share_a_canonical_form():
    values = ["4821", "4812", "04821", "!!!", "???"]
    assert len({canonical(value) for value in values}) == len(values)

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lapel.privacy.secrets import Background, Label, canonical, find_secrets
from lapel.types.inputs import Origin
from tests.lapel.privacy.secrets.marked import assert_marked, lines_of, vault_of

SEEDED = settings(derandomize=True, deadline=None, max_examples=300, database=None)

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
PLACEHOLDERS = ["[vault: door code]", "[vault: card number]", "[me]"]
FRAGMENTS = [
    *PLACEHOLDERS,
    *DIGITS[:3],
    *["password", "the", "is", "pin", "code", "what's", "that's my", "it's", "wifi", "address"],
    *["4821", "42", "7", "double", "and", "capital", "b", "as in", "x9!", "Maple", "Street", "rue"],
    *["flat", "for", "plus", "type", "密码", "是", "四", "이", "로", "token=", "PO Box", "dash"],
]
GAPS = [" ", " ", " ", "", ", ", ". ", "-", ": ", "\n", '"', "#", "?"]
PIECES = st.tuples(st.sampled_from(FRAGMENTS), st.sampled_from(GAPS)).map("".join)
TEXTS = st.lists(PIECES, max_size=10).map("".join) | st.text(max_size=20)


@SEEDED
@given(st.lists(TEXTS, max_size=4), st.sampled_from(Origin), st.integers(0, 4))
def test_findings_are_in_order_apart_and_clear_of_placeholders(texts, origin, first_new):
    lines = lines_of(*texts, origin=origin)
    findings = find_secrets(
        lines, first_new=first_new, background=Background(vault_of(**{"4821": Label.PIN}))
    )
    for earlier, later in pairwise(findings):
        assert (earlier.line, earlier.end) <= (later.line, later.start)
    for found in findings:
        text = lines[found.line].text
        assert 0 <= found.start < found.end <= len(text)
        assert canonical(found.value)
        rest = f"{text[: found.start]}…{text[found.end :]}"
        assert [rest.count(each) for each in PLACEHOLDERS] == [text.count(p) for p in PLACEHOLDERS]


@SEEDED
@given(
    st.text("0123456789", min_size=4, max_size=8),
    st.sampled_from([" ", "-", ", "]),
    st.booleans(),
)
def test_any_code_is_found_and_then_known_however_it_is_dictated(code, gap, in_words):
    said = gap.join(DIGITS[int(digit)] if in_words else digit for digit in code)
    (found,) = assert_marked(f"my PIN is «{said}» okay", origin=Origin.HEARD)
    assert found.value == code
    if not code.endswith("00"):  # a round number is said too often to be masked for being known
        assert_marked(f"he muttered «{code}» again", known=vault_of(**{said: Label.PIN}))


def test_the_vault_is_asked_a_number_of_times_that_grows_linearly():
    def questions(words):
        asked = []
        find_secrets(lines_of("alpha 12 的 " * words), background=Background(asked.append))
        return len(asked)

    assert questions(400) < 2.2 * questions(200)


@pytest.mark.parametrize(
    ("value", "later"),
    [
        ("she's", "I think she's late, and he's he's not."),
        ("999", "Call 999 if it burns."),
        ("monkey", "The monkey took my hat."),
        ("two or three", "Give me two or three days."),
        ("4821", "Part A4821 and the 14821st."),
        ("4821", "It was «4821» all along."),
        ("zorblatt", "I typed «zorblatt» at Zorblattville."),
        ("purple monkey", "Who picks «Purple Monkey» anyway?"),
    ],
)
def test_a_known_value_is_masked_again_only_if_distinctive_and_whole(value, later):
    assert_marked(later, known=vault_of(**{value: Label.PASSWORD}))

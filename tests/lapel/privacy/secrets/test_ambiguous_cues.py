"""Pairs that share a cue or a shape, of which only one holds a secret. " | " parts turns."""

import pytest

from lapel.types.inputs import Origin
from tests.lapel.privacy.secrets.marked import assert_marked

PAIRS = {
    "topic of a code": ("the printer keeps flashing code 5012", "it failed but the code is «5012»"),
    "topic in another clause": (
        "the code for the flight is 482913",
        "The flight lands at six, the code is «2286».",
    ),
    "topic beside a lock": ("the combo is 899 with fries", "the booking has the door code «8991»"),
    "word in a code": ("their code is FREESHIP50", "their code is «B4471»"),
    "fault code": ("the mechanic pulled code P0420", "door code «P0420»"),
    "kind of pass": ("the season pass is 1299", "the pass is «1299»"),
    "kind of id": ("the job id is 48201937", "the id is «48201937»"),
    "price of a lock": ("the lock was 3499 on Amazon", "the lock is «3499»"),
    "age of a building": ("the building is 1927", "the building is «7291»"),
    "numbered place": ("I use locker 1142 at the gym", "the locker is «1142»"),
    "destination": ("take the elevator to 1204", "I changed the garage to «1204»"),
    "year keyed in": ("the alarm was fitted in 1984", "for the alarm put in «1984»"),
    "setting a lock": ("set the alarm to 0645", "set the padlock to «1984»"),
    "who wants it": (
        "I changed the door code | > the electrician wants 1380",
        "I changed the door code | > the keypad wants «1380»",
    ),
    "sum in an account": ("the account is 482913 in the red", "the account is «482913»"),
    "counted things": ("the video has 18392044 downloads", "she has «18392044» written down"),
    "verb of amount": ("it sold for 12849371", "I jotted «12849371»"),
    "round quantity": ("Lagos is something like 15946000", "it is something like «15946213»"),
    "ISBN": ("look up 9780262033848", "look up «4780262033848»"),
    "date": ("it says 20240315", "it says «20249315»"),
    "range": ("try 1201-1240", "try «1201-7240»"),
    "draw": ("we had 6 14 2 38 27 41", "we had «6 94 2 38 87 41»"),
    "timetable": ("0612 0642 0712", "«0612 0682 0792»"),
    "spoken times": (
        "say seven fifteen seven forty five eight twenty",
        "say «seven sixteen seven forty one eight ninety»",
    ),
    "dictated name": ("it's United four four one seven", "it's «four four one seven»"),
    "IP address": ("the router's address is 192.168.0.1", "the router is «19216801»"),
    "public question": ("what's the order number? | > 77120934", "what was it? | > «77120934»"),
    "price in an answer": (
        "what's your PIN? | > no | okay it's 325 for the tickets",
        "what's your PIN? | > it's «325»",
    ),
    "subject of its own": ("the code is on branch 4821", "the code is on a note, «4821»"),
    "apposition": ("it's 832, the usual", "it's «832», the security code"),
    "street as an adjective": ("I bought 2 Abbey Road posters", "I bought «2 Abbey Road»"),
    "street after a count": ("it's 2 stops past King Street", "it's «2 King Street»"),
    "address as a verb": ("let me address 3 things", "my address is «3 Willowbank»"),
    "passwords in general": (
        "a good password is four random words",
        "my password is «four purple geese»",
    ),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_only_the_secret_of_a_pair_is_masked(kind):
    for case in PAIRS[kind]:
        assert_marked(*case.split(" | "))


@pytest.mark.parametrize(
    "text",
    [
        "MENU\nCombo 1 12.99\nCombo 2 14.99",
        "Free WiFi\nAsk staff for password\nOpen 0800-2200",
        "EXIT 142 MAIN ST",
        "1425 Gate B36\n1440 Gate A10",
    ],
)
def test_a_sign_is_left_alone(text):
    assert_marked(text, origin=Origin.SEEN)


def test_a_receipt_loses_its_secrets_and_keeps_its_amounts_and_the_shops_numbers():
    findings = assert_marked(
        "TAN HARDWARE SDN BHD\n(482917-W)\n«NO.14, JALAN MERANTI 3/2»\nTEL: «03-5550 1842»\n"
        "GST ID NO: 000493817264\nINVOICE NO: CS00417392\nCODE/DESC QTY PRICE\n"
        "9551234507816 BROOM 2 6.50 13.00\nNAILS 0.72 10 0 0 10 7.20\nTOTAL 20.20\n"
        "VISA «4929 1836 5502 7748»\nWifi password: «hammer2time»",
        origin=Origin.SEEN,
    )
    assert [found.label for found in findings][:3] == ["address", "phone number", "card number"]


def test_a_tan_is_a_code_only_with_its_value():
    assert_marked("Ihre TAN lautet «482913»")
    assert_marked("TAN WEI LING\n81200 JOHOR", origin=Origin.SEEN)

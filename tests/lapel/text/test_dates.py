from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapel.text.dates import Prefer, find_dates

WEDNESDAY = date(2026, 3, 11)


def days(text, prefer, now=WEDNESDAY):
    (found,) = find_dates(text, now, prefer)
    return str(found.first) if found.first == found.last else f"{found.first} {found.last}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I saw her yesterday", "2026-03-10"),
        ("the day before yesterday", "2026-03-09"),
        ("last Tuesday", "2026-03-10"),
        ("last Wednesday", "2026-03-04"),
        ("on Friday", "2026-03-06"),
        ("last week", "2026-03-02 2026-03-08"),
        ("over the weekend", "2026-03-07 2026-03-08"),
        ("in the past two weeks", "2026-02-25 2026-03-11"),
        ("three days ago", "2026-03-08"),
        ("two years ago", "2024-01-01 2024-12-31"),
        ("what did I do in May?", "2025-05-01 2025-05-31"),
        ("last summer", "2025-06-01 2025-08-31"),
        ("on 7 May, 2023", "2023-05-07"),
        ("October 13th", "2025-10-13"),
        ("February 29", "2024-02-29"),
        ("June 2023", "2023-06-01 2023-06-30"),
        ("in 2019", "2019-01-01 2019-12-31"),
        ("2024-11-05", "2024-11-05"),
        ("어제는 바빴어", "2026-03-10"),
        ("我上个月搬家了", "2026-02-01 2026-02-28"),
        ("la semana pasada", "2026-03-02 2026-03-08"),
    ],
)
def test_looking_back(text, expected):
    assert days(text, Prefer.PAST) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("by Friday", "2026-03-13"),
        ("by Wednesday", "2026-03-18"),
        ("tomorrow morning", "2026-03-12"),
        ("by the end of the month", "2026-03-31"),
        ("by the end of the week", "2026-03-13"),
        ("on the 3rd", "2026-04-03"),
        ("by the twenty-first", "2026-03-21"),
        ("Tuesday next week", "2026-03-17"),
        ("in two weeks", "2026-03-25"),
        ("by March 5th", "2027-03-05"),
        ("금요일까지 보낼게요", "2026-03-13"),
        ("下周一给你", "2026-03-16"),
        ("bis morgen", "2026-03-12"),
    ],
)
def test_looking_ahead(text, expected):
    assert days(text, Prefer.FUTURE) == expected


@pytest.mark.parametrize(
    "text",
    [
        "you may sit down",
        "this may take a while",
        "we march on",
        "on the 3rd floor",
        "wait a second",
        "every Friday",
        "room 2019",
        "February 30th",
        "99999999999 years ago",
        "por la mañana",
        "what I got for Christmas",
        "we spent it on Christmas cards",
        "a Halloween costume",
        "Happy new year!",
    ],
)
def test_look_alikes_are_no_dates(text):
    assert find_dates(text, WEDNESDAY) == []


@pytest.mark.parametrize(
    ("text", "today", "expected", "guessed"),
    [
        ("by next Friday", 11, "2026-03-20", True),
        ("by this Friday", 11, "2026-03-13", False),
        ("the coming Friday", 11, "2026-03-13", False),
        ("Friday next week", 11, "2026-03-20", False),
        ("next Monday", 11, "2026-03-16", False),
        ("next Wednesday", 11, "2026-03-18", False),
        ("next Friday", 14, "2026-03-20", False),
        ("next Monday", 15, "2026-03-23", True),
    ],
)
def test_next_skips_this_weeks_day_and_is_a_guess(text, today, expected, guessed):
    (found,) = find_dates(text, date(2026, 3, today), Prefer.FUTURE)
    assert (str(found.last), found.guessed) == (expected, guessed)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'll call on New Year's Day", "2027-01-01"),
        ("on New Year’s Eve", "2026-12-31"),
        ("on new years day at noon", "2027-01-01"),
        ("by Christmas.", "2026-12-25"),
        ("on Christmas Eve", "2026-12-24"),
        ("Boxing Day 2024", "2024-12-26"),
        ("Christmas Day next year", "2027-12-25"),
        ("last Christmas", "2025-12-25"),
        ("before Halloween", "2026-10-31"),
        ("for Valentine's Day", "2027-02-14"),
        ("on St. Patrick's Day", "2026-03-17"),
        ("on May Day", "2026-05-01"),
        ("bis Weihnachten", "2026-12-25"),
    ],
)
def test_holidays_with_a_fixed_date(text, expected):
    assert days(text, Prefer.FUTURE) == expected


def test_today_is_the_speakers_own():
    late = datetime(2026, 3, 11, 23, 30, tzinfo=timezone(timedelta(hours=-8)))
    assert days("tomorrow", Prefer.FUTURE, late) == "2026-03-12"


def test_spans_point_into_the_text():
    text = "İpek left Last Friday and is back on 2 April"
    found = find_dates(text, WEDNESDAY)
    assert [(text[each.start : each.end], each.relative) for each in found] == [
        ("Last Friday", True),
        ("2 April", False),
    ]


WORDS = "last next the of in end 0 31 99 3rd 2024 may week month friday ago a 月 日 上 주 winter"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8), st.dates(), st.sampled_from(Prefer))
def test_any_words_give_ordered_ranges(words, today, prefer):
    assert all(each.first <= each.last for each in find_dates(" ".join(words), today, prefer))

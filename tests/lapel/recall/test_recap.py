from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from lapel import InputError, Memory, Turn
from lapel.settings import Settings

SEOUL = ZoneInfo("Asia/Seoul")
MONDAY = datetime(2026, 3, 2, 7, tzinfo=SEOUL)  # still Sunday in UTC


@pytest.fixture
def week(home):
    home.mkdir()
    Settings(timezone="Asia/Seoul").save(home)
    with Memory.open(home, clock=lambda: MONDAY + timedelta(days=1)) as memory:
        memory.add(
            [
                Turn("Emily lives in Boston.", "Ana", MONDAY),
                Turn("I will send the report on Friday.", at=MONDAY),
            ]
        )
        memory.add(Turn("What a long day.", at=MONDAY + timedelta(hours=12)))
        memory.add("Tom loves jazz.")
        yield memory


def test_a_day_has_its_conversations_people_commitments_and_facts(week):
    recap = week.recap("yesterday")
    assert recap.day == MONDAY.date() and len(recap.conversations) == 1
    assert [each.text for each in recap.notes] == ["What a long day."]
    assert recap.people == ["Ana", "Emily"]
    assert [each.due for each in recap.commitments] == [date(2026, 3, 6)]
    assert ["Boston" in fact.text for fact in recap.facts] == [True]


def test_it_is_of_today_by_default_and_lists_what_falls_due(week):
    assert week.recap().people == ["Tom"]
    friday = week.recap(date(2026, 3, 6))
    assert len(friday.commitments) == 1 and friday.conversations == []


@pytest.mark.parametrize("day", ["soon", "last week", "2026-02-30", "", 3, date.max])
def test_it_takes_one_day(memory, day):
    with pytest.raises(InputError, match="one day"):
        memory.recap(day)

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from lapel import InputError
from lapel_edge.calendars.ics import read_calendar
from lapel_edge.calendars.recurrence import MOST_OCCURRENCES
from tests.support.calendars import calendar, event

NOW = datetime(2026, 3, 9, 8, tzinfo=UTC)
START, END = "20260323T100000", "20260323T110000"


def read(data, me=()):
    return read_calendar(data, ZoneInfo("America/New_York"), NOW, me)


def starts(*events, **options):
    found = read(calendar(*events, **options))
    assert found.problems == []
    times = sorted(start for each in found.entries for start, _ in each.times)
    return [f"{datetime.fromtimestamp(each, UTC):%m-%d %H:%M}" for each in times]


@pytest.mark.parametrize(
    ("zone", "expected"),
    [
        ("Europe/London", ["03-23 10:00", "03-30 09:00"]),
        ("W. Europe Standard Time", ["03-23 09:00", "03-30 08:00"]),
        ('"Pacific Standard Time"', ["03-23 17:00", "03-30 17:00"]),
        (None, ["03-23 14:00", "03-30 14:00"]),
    ],
)
def test_a_series_keeps_its_hour_on_the_wall_clock(zone, expected):
    assert starts(event("a", "A", START, END, "RRULE:FREQ=WEEKLY;COUNT=2", zone=zone)) == expected


def test_a_zone_that_only_the_file_defines():
    rule = "RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH="
    head = f"""BEGIN:VTIMEZONE TZID:Customized BEGIN:STANDARD DTSTART:16010101T030000
        TZOFFSETFROM:+0200 TZOFFSETTO:+0100 {rule}10 END:STANDARD BEGIN:DAYLIGHT
        DTSTART:16010101T020000 TZOFFSETFROM:+0100 TZOFFSETTO:+0200 {rule}3 END:DAYLIGHT
        END:VTIMEZONE""".split()
    weekly = event("a", "A", START, END, "RRULE:FREQ=WEEKLY;COUNT=2", zone="Customized")
    assert starts(weekly, head=head) == ["03-23 09:00", "03-30 08:00"]
    with pytest.raises(InputError, match="time zone"):
        read(calendar(weekly, head=[each.replace("YEARLY", "SECONDLY") for each in head]))


@pytest.mark.parametrize(
    ("lines", "days"),
    [
        (["RRULE:FREQ=DAILY;UNTIL=20260325"], "23 24 25"),
        (["RRULE:FREQ=DAILY;UNTIL=20260325T100000Z"], "23 24 25"),
        (["RRULE:FREQ=DAILY;UNTIL=20260325T095959Z"], "23 24"),
        (["RRULE:FREQ=WEEKLY;BYDAY=MO,FR;COUNT=2"], "23 27"),
        (["RRULE:FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;COUNT=1"], "23 31"),
        (["RRULE:FREQ=DAILY;COUNT=4", "EXDATE:20260323T100000Z,20260325T100000Z"], "24 26"),
        (["RRULE:FREQ=DAILY;COUNT=3", "EXDATE;TZID=Europe/Paris:20260324T110000"], "23 25"),
        (["RRULE:FREQ=DAILY;COUNT=3", "EXDATE;VALUE=DATE:20260324"], "23 25"),
        (["RDATE:20260326T100000Z", "RDATE;VALUE=PERIOD:20260327T100000Z/PT2H"], "23 26 27"),
        (["RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"], "23"),
    ],
)
def test_rules(lines, days):
    assert [each[3:5] for each in starts(event("a", "A", START, END, *lines))] == days.split()


def test_exceptions_move_and_cancel_occurrences():
    series = event("a", "A", START, END, "RRULE:FREQ=DAILY;COUNT=5")
    moved = event("a", "A", "20260324T150000", "", "RECURRENCE-ID:20260324T100000Z")
    off = event(
        "a", "A", "20260325T100000", "", "RECURRENCE-ID:20260325T100000Z", "STATUS:CANCELLED"
    )
    later = event(
        "a", "A", "20260326T120000", "", "RECURRENCE-ID;RANGE=THISANDFUTURE:20260326T100000Z"
    )
    expected = ["03-23 10:00", "03-24 15:00", "03-26 12:00", "03-27 12:00"]
    assert starts(moved, series, off, later) == expected


def test_an_all_day_event_is_the_wearers_day_even_of_23_hours():
    (entry,) = read(calendar(event("a", "A", "20260308", ""))).entries
    ((start, end),) = entry.times
    assert entry.all_day
    assert (datetime.fromtimestamp(start, UTC).hour, end - start) == (5, 23 * 3600)


def test_a_birthday_from_apples_year_1604():
    assert "03-10 04:00" in starts(event("a", "A", "16040310", "", "RRULE:FREQ=YEARLY"))


def test_an_unbounded_rule_keeps_what_is_near():
    (entry,) = read(calendar(event("a", "A", "20200101T090000", "", "RRULE:FREQ=HOURLY"))).entries
    assert len(entry.times) == MOST_OCCURRENCES
    assert entry.times[0][0] < NOW.timestamp() < entry.times[-1][0]


@pytest.mark.parametrize(
    "bad",
    [
        event("a", "Sushi", START, END, "RRULE:FREQ=SECONDLY"),
        event("a", "Sushi", START, END, "RRULE:FREQ=DAILY;INTERVAL=0"),
        event("a", "Sushi", START, END, "RRULE:FREQ=SUSHI"),
        event("a", "Sushi", START, END, "EXDATE:sushi"),
        event("a", "Sushi", "2026-13-45 sushi"),
        event("a", "Sushi", zone="Sushi Time"),
    ],
)
def test_a_bad_event_is_reported_and_the_rest_are_read(bad):
    found = read(calendar(bad, event("b", "B")))
    assert [each.title for each in found.entries if each.times] == ["B"]
    assert [each[:8] for each in found.problems] == ["event 1 "]
    assert "sushi" not in found.problems[0].lower()


def test_a_cut_file_is_refused():
    with pytest.raises(InputError, match="cut short"):
        read(calendar(event("a", "A"))[:-20])


def test_a_fold_inside_a_character():
    data = calendar(event("a", "Café")).replace(b"\xc3\xa9", b"\xc3\r\n \xa9")
    assert read(data).entries[0].title == "Café"


def test_people_and_answers():
    guests = [
        'ORGANIZER;CN="Silva, Ana":mailto:ana@example.com',
        "ATTENDEE:mailto:ben.okafor@example.com",
        "ATTENDEE;CN=Cy;PARTSTAT=DECLINED:mailto:cy@example.com",
        "ATTENDEE;CN=Room 4;CUTYPE=ROOM:mailto:room@example.com",
        "ATTENDEE;CN=Sam:mailto:sam@example.com",
    ]
    meeting = event("a", "A", START, END, *guests)
    assert read(calendar(meeting), ["Sam"]).entries[0].people == ["Ana Silva", "Ben Okafor"]
    assert starts(meeting, head=["X-WR-CALNAME:cy@example.com"]) == []

"""When each kind of notification is sent, in the wearer's time zone."""

import re
from dataclasses import dataclass, replace
from datetime import time
from typing import Any, Self

from lapel import InputError

OFF = "off"
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
LONGEST_LEAD = 24 * 60
_EVENING = time(20)


@dataclass(frozen=True, slots=True)
class Schedule:
    """None stands for off."""

    digest: time | None = _EVENING
    week: str | None = "Sunday"
    reminders: time | None = time(8)
    brief: int | None = 15
    """Minutes before an event."""

    @property
    def digest_hour(self) -> time:
        """Also that of the week's digest, which may be on alone."""
        return _EVENING if self.digest is None else self.digest

    def changed(self, **typed: str | None) -> Self:
        """With the values that a user typed. Those that are None stay as they are."""
        changes: dict[str, Any] = {}
        for kind, text in typed.items():
            if text is not None:
                word = text.strip().lower()
                changes[kind] = None if word == OFF else _PARSERS[kind](word)
        return replace(self, **changes)

    def to_json(self) -> dict[str, str | int | None]:
        return {
            "digest": f"{self.digest:%H:%M}" if self.digest else None,
            "week": self.week,
            "reminders": f"{self.reminders:%H:%M}" if self.reminders else None,
            "brief": self.brief,
        }


def _hour(text: str) -> time:
    if found := re.fullmatch(r"([01]?[0-9]|2[0-3])(?::([0-5][0-9]))?", text):
        return time(int(found[1]), int(found[2] or 0))
    raise InputError("Give a time of day on the 24-hour clock, such as 20:30, or off")


def _weekday(text: str) -> str:
    for day in WEEKDAYS:
        if len(text) >= 3 and day.lower().startswith(text):
            return day
    raise InputError("Give a day of the week, such as Sunday, or off")


def _minutes(text: str) -> int:
    if re.fullmatch("[0-9]{1,4}", text) and 1 <= int(text) <= LONGEST_LEAD:
        return int(text)
    raise InputError(f"Give the minutes before an event, from 1 to {LONGEST_LEAD}, or off")


_PARSERS = {"digest": _hour, "week": _weekday, "reminders": _hour, "brief": _minutes}

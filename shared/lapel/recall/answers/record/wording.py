"""Lists, counts and times, as an answer from the record gives them."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from lapel.recall.answers.record.periods import day_name

MOST_WORDS = 115
_QUOTATION = re.compile(r"(?:^|(?<=\. ))[^.:“”]+: “[^”]*”\. ?")


def joined(words: Iterable[str]) -> str:
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def phrase(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def yours(said: str) -> str:
    """The question's "my sister" is the answer's "your sister"."""
    return re.sub(r"^(?:my|our) ", "your ", said, flags=re.IGNORECASE)


def time_name(at: datetime, now: datetime) -> str:
    local = at.astimezone(now.tzinfo)
    return f"{day_name(local.date(), now)} at {local:%H:%M}"


def days_ago(at: datetime, now: datetime) -> str:
    days = (now.date() - at.astimezone(now.tzinfo).date()).days
    return {0: "today", 1: "yesterday"}.get(days, f"{days} days ago")


def length_name(length: timedelta) -> str:
    hours, minutes = divmod(round(length / timedelta(minutes=1)), 60)
    return joined(counted(n, unit) for n, unit in ((hours, "hour"), (minutes, "minute")) if n)


def shortened(text: str, most: int) -> str:
    """At most `most` words. It ends with a sentence, unless that would lose half of them."""
    words = text.split()
    if len(words) <= most:
        return " ".join(words)
    ends = [at for at, word in enumerate(words[:most], 1) if word[-1] in ".?!" and len(word) > 3]
    if ends and ends[-1] >= most / 2:
        return " ".join(words[: ends[-1]])
    return " ".join(words[:most]).rstrip(",;:.") + "…"


def unquoted(summary: str) -> str:
    """Without the quotations that fill a summary out, unless it has nothing else."""
    return _QUOTATION.sub("", summary).strip() or summary


def listed(
    heading: str, lines: Sequence[str], total: int = 0, room: int = MOST_WORDS
) -> tuple[str, int]:
    """The heading with as many of the lines as fit, and how many did.

    `total` is the number of items, if there are more than have a line.
    """
    room, kept = room - len(heading.split()), list[str]()
    for line in lines:
        room -= len(line.split()) + 1
        if room < 0 and kept:
            break
        kept.append(f"- {line}")
    left = (total or len(lines)) - len(kept)
    return "\n".join([f"{heading}:", *kept, *[f"And {left} more."] * (left > 0)]), len(kept)

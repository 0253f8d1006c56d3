"""Which units a time is given in. "In June", "on a Saturday" and "at two" may all be one time."""

import re
from enum import Enum, auto

from lapel.reasoning.local.cues import any_of


class TimeUnit(Enum):
    MONTH = auto()
    DATE = auto()
    WEEKDAY = auto()
    HOUR = auto()


_WORDS = {
    TimeUnit.MONTH: any_of(
        r"week|month|jan(?:uary)?|feb(?:ruary)?|march|april|may|june|july|aug(?:ust)?"
        r"|sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?",
        r"\d[月월]",
    ),
    TimeUnit.DATE: any_of(
        r"\d+(?:st|nd|rd|th)|(?!month)\w+(?:teen|ie|[rfxn]|eigh)th|first|second|third",
        r"\d[일号日]",
    ),
    TimeUnit.WEEKDAY: any_of(
        r"\w+days?|tomorrow|tonight|weekends?|lunes|martes|miércoles|jueves|viernes|sábados?"
        r"|domingos?|\w+tags?|mittwochs?|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche",
        r"요일|내일|周.|星期.|明天",
    ),
    TimeUnit.HOUR: re.compile(
        r"\d:\d\d|\d ?[ap]\.?m|noon|midnight|o.clock|\bhalf |quarter|[点시]|uhr|\dh"
        r"|(?:^|\b(?:at|las) )(?:\d\d?|one|two|three|four|five|six|seven|eight|nine|ten|eleven"
        r"|twelve)\b(?! (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))",
        re.IGNORECASE,
    ),
}


def units_in(time: str) -> frozenset[TimeUnit]:
    return frozenset(unit for unit, words in _WORDS.items() if words.search(time))

"""Finds passwords that are themselves in Chinese, Japanese or Korean, where no space ends them."""

import re
from collections.abc import Iterator

from lapel.gate.secrets.findings import Finding
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.tokens import UNSPACED, Shape
from lapel.gate.secrets.words import remarks

_VALUE = rf"[A-Za-z\d]{{0,20}}[{UNSPACED}][{UNSPACED}A-Za-z\d!@#]{{1,15}}?"
_STATED = re.compile(
    rf"(?:就是|是|改成了?|设成了?|[:：] ?)({_VALUE})[啊呀哦]?(?=[，。；,.\s]|$)"
    rf"|[는은] ({_VALUE})(?:입니다|이에요|예요|이야|야)(?![가-힣])"
    rf"|は、?({_VALUE})(?:です|だよ)(?!か)"
)


def find_east_asian_passwords(reading: Reading) -> Iterator[Finding]:
    for cue in reading.cues:
        last = reading.tokens[cue.stop - 1]
        if not cue.wordy or cue.implied or last.shape is not Shape.CHARACTER:
            continue
        match = _STATED.match(reading.text, last.end)
        if match is None:
            continue
        group = match.lastindex or 0
        # A number is for the finder of codes, which knows where one ends.
        following = range(cue.stop, min(cue.stop + 4, reading.size))
        is_number = any(
            reading.tokens[index].start == match.start(group) and index in reading.numerals
            for index in following
        )
        is_remark = any(word in match[group] for word in remarks.EAST_ASIAN)
        if len(match[group]) >= 3 and not is_remark and not is_number:
            yield Finding(reading.index, *match.span(group), cue.label, match[group])

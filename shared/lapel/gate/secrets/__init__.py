"""Finds secrets in speech, typed text and text read from frames. Pure: no I/O and no model."""

import re
from collections.abc import Sequence

from lapel.gate.secrets.findings import Finding, Known, Label, Line

__all__ = ["LANGUAGES", "Finding", "Known", "Label", "Line", "canonical", "find_secrets"]

LANGUAGES: frozenset[str] = frozenset({"en"})

_CUED = re.compile(r"(?i)\b(code|pin|password)\b[^\d\[]{0,30}?(\w{0,20}\d(?:[-, ]{0,2}\d){2,20})")
_LABELS = {"code": Label.DOOR_CODE, "pin": Label.PIN, "password": Label.PASSWORD}


def canonical(value: str) -> str:
    return "".join(filter(str.isalnum, value.casefold()))


def find_secrets(
    lines: Sequence[Line], *, first_new: int = 0, known: Known | None = None
) -> list[Finding]:
    return [
        Finding(index, *match.span(2), _LABELS[match[1].lower()], canonical(match[2]))
        for index, line in enumerate(lines)
        for match in _CUED.finditer(line.text)
    ]

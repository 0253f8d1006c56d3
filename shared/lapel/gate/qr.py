"""Secrets in QR codes. Their form tells them, whatever the value looks like."""

import re

from lapel.gate.masking import Caught, Masked, mask_secrets
from lapel.gate.secrets import Finding, Known, Label, Line, canonical
from lapel.text import Edit, apply_edits

_ESCAPED = re.compile(r"\\(.)")
_FORMS = {
    Label.WIFI_PASSWORD: re.compile(
        r"\bWIFI:(?:(?:\\.|[^\\;\n])*;)*?P:(?P<value>(?:\\.|[^\\;\n])+)", re.IGNORECASE
    ),
    Label.ONE_TIME_CODE: re.compile(r"\b(?P<value>otpauth(?:-migration)?://.+)", re.IGNORECASE),
}


def mask_frame(line: Line, known: Known | None) -> Masked:
    """The codes go first. What they held is then known, in case it is also printed beside them."""
    text, caught = line.text, list[Caught]()
    for label, form in _FORMS.items():
        found = list(form.finditer(text))
        for match in found:
            start, end = match.span("value")
            finding = Finding(0, start, end, label, _ESCAPED.sub(r"\1", match["value"]))
            caught.append(Caught(finding, match["value"], start))
        text = apply_edits(text, [Edit(*each.span("value"), label.placeholder) for each in found])
    held = {canonical(each.finding.value): each.finding.label for each in caught}

    def also_known(value: str) -> Label | None:
        return held.get(value) or (known(value) if known else None)

    (rest,) = mask_secrets(
        [Line(text, line.speaker, line.origin)], 0, also_known if held else known
    )
    return Masked(rest.text, [*caught, *rest.caught])

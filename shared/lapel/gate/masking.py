"""Taking the secrets out of consecutive texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lapel.gate.names import whole_words
from lapel.gate.secrets import Finding, Given, Known, Label, Line, Opinion, canonical, find_secrets
from lapel.gate.secrets.reading import Reading
from lapel.inputs import ME, Origin
from lapel.text import Edit, apply_edits

_NAMED_IN_REFS = frozenset(
    {
        *(Label.PASSWORD, Label.PASSPHRASE, Label.WIFI_PASSWORD, Label.PIN),
        *(Label.DOOR_CODE, Label.ALARM_CODE, Label.SAFE_CODE, Label.LOCK_CODE),
    }
)


@dataclass(frozen=True, slots=True)
class Caught:
    finding: Finding
    written: str
    """The secret as it stood in the text."""
    position: int
    """Where its placeholder starts in the masked text."""


@dataclass(frozen=True, slots=True)
class Masked:
    text: str
    caught: list[Caught]


def mask_secrets(
    lines: Sequence[Line],
    first_new: int,
    known: Known | None,
    recent: Sequence[Given] = (),
    opinion: Opinion | None = None,
) -> list[Masked]:
    """One result for each line. Those before `first_new` may turn out to hold a secret too."""
    find = partial(find_secrets, lines, first_new=first_new, recent=recent, opinion=_once(opinion))
    findings = find(known=known)
    if findings:
        # What was found just now is known from here on, even where it comes without a cue.
        fresh = {canonical(each.value): each.label for each in findings if not each.continues}
        findings = find(known=lambda value: fresh.get(value) or (known(value) if known else None))
    by_line: list[list[Finding]] = [[] for _ in lines]
    for finding in findings:
        by_line[finding.line].append(finding)
    return [_masked(line.text, found) for line, found in zip(lines, by_line, strict=True)]


def _once(opinion: Opinion | None) -> Opinion:
    """It runs a model, and would say the same of the same lines a second time."""
    given: list[Finding] | None = None

    def remembered(readings: Sequence[Reading], first_new: int) -> list[Finding]:
        nonlocal given
        if given is None:
            given = list(opinion(readings, first_new)) if opinion else []
        return given

    return remembered


def _masked(text: str, findings: list[Finding]) -> Masked:
    caught, growth = [], 0
    for finding in findings:
        caught.append(Caught(finding, text[finding.start : finding.end], finding.start + growth))
        growth += len(finding.label.placeholder) - (finding.end - finding.start)
    edits = [Edit(each.start, each.end, each.label.placeholder) for each in findings]
    return Masked(apply_edits(text, edits), caught)


def written(text: str) -> re.Pattern[str]:
    """The text in any case and spacing; a number, however its digits are grouped."""
    if re.fullmatch(r"\d[\d\s,.-]*\d", text):
        return re.compile(r"(?<!\d)" + r"[\s,.-]{0,3}".join(re.findall(r"\d", text)) + r"(?!\d)")
    return re.compile(whole_words(r"\s+".join(map(re.escape, text.split()))), re.IGNORECASE)


def mask_ref(ref: str) -> str:
    """Refs are full of digits that callers need back, so only a code or password by name goes."""
    if not re.search(r"[^\W\d_]{2}", ref):
        return ref
    found = find_secrets([Line(ref.replace("_", " "), ME, Origin.TYPED)])
    return _masked(ref, [finding for finding in found if finding.label in _NAMED_IN_REFS]).text

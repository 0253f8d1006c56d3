"""Taking the secrets out of consecutive texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lapel.privacy.names import whole_words
from lapel.privacy.secrets import Background, Finding, Label, Line, Opinion, find_secrets
from lapel.text.spans import Edit, apply_edits
from lapel.types.inputs import ME, Origin

_NAMED_IN_REFS = frozenset(
    {
        *(Label.PASSWORD, Label.PASSPHRASE, Label.WIFI_PASSWORD, Label.PIN),
        *(Label.DOOR_CODE, Label.ALARM_CODE, Label.SAFE_CODE, Label.LOCK_CODE),
    }
)
_IDENTIFYING = frozenset(
    {
        *(Label.PHONE_NUMBER, Label.CARD_NUMBER, Label.BANK_ACCOUNT),
        *(Label.PASSPORT_NUMBER, Label.ID_NUMBER),
    }
)
_COUNTER_OR_TIME = re.compile(r"[\d_.-]+")


@dataclass(frozen=True, slots=True)
class Caught:
    finding: Finding
    written: str
    """The secret as it stood in the text."""
    position: int | None
    """Where its placeholder starts in the masked text, if that is known."""


@dataclass(frozen=True, slots=True)
class Masked:
    text: str
    caught: list[Caught]


def mask_secrets(
    lines: Sequence[Line], first_new: int, background: Background, opinion: Opinion | None = None
) -> list[Masked]:
    """One result for each line. Those before `first_new` may turn out to hold a secret too."""
    findings = find_secrets(lines, first_new=first_new, background=background, opinion=opinion)
    by_line: list[list[Finding]] = [[] for _ in lines]
    for finding in findings:
        by_line[finding.line].append(finding)
    return [_masked(line.text, found) for line, found in zip(lines, by_line, strict=True)]


def _masked(text: str, findings: list[Finding]) -> Masked:
    caught, growth = [], 0
    for finding in findings:
        caught.append(Caught(finding, text[finding.start : finding.end], finding.start + growth))
        growth += len(finding.label.placeholder) - (finding.end - finding.start)
    edits = [Edit(each.start, each.end, each.label.placeholder) for each in findings]
    return Masked(apply_edits(text, edits), caught)


def written(text: str) -> re.Pattern[str]:
    """A pattern for the text in any case and spacing, or for a number in any grouping."""
    if re.fullmatch(r"\d[\d\s,.-]*\d", text):
        return re.compile(r"(?<!\d)" + r"[\s,.-]{0,3}".join(re.findall(r"\d", text)) + r"(?!\d)")
    return re.compile(whole_words(r"\s+".join(map(re.escape, text.split()))), re.IGNORECASE)


def mask_ref(ref: str) -> str:
    """Masks only codes and passwords that a ref names: callers need its other digits back."""
    if not re.search(r"[^\W\d_]{2}", ref):
        return ref
    found = find_secrets([Line(ref.replace("_", " "), ME, Origin.TYPED)])
    return _masked(ref, [finding for finding in found if finding.label in _NAMED_IN_REFS]).text


def holds_personal_number(name: str) -> bool:
    """Whether a file's or a speaker's name holds a phone, card, bank or ID number."""
    if not re.search(r"\d{3}", name):
        return False
    # A call recorder writes "+447700900123_250301": a number, and then a date.
    text = name.replace("_", ", ")
    return any(
        each.label in _IDENTIFYING and not _COUNTER_OR_TIME.fullmatch(text[each.start : each.end])
        for each in find_secrets([Line(text, ME, Origin.TYPED)])
    )

"""Taking the secrets out of consecutive texts."""

from collections.abc import Sequence
from dataclasses import dataclass

from lapel.gate.secrets import Finding, Known, Line, canonical, find_secrets
from lapel.text import Edit, apply_edits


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


def mask_secrets(lines: Sequence[Line], first_new: int, known: Known | None) -> list[Masked]:
    """One result for each line. Those before `first_new` may turn out to hold a secret too."""
    findings = find_secrets(lines, first_new=first_new, known=known)
    if findings:
        # What was found just now is known from here on, even where it comes without a cue.
        fresh = {canonical(each.value): each.label for each in findings if not each.continues}
        findings = find_secrets(
            lines,
            first_new=first_new,
            known=lambda value: fresh.get(value) or (known(value) if known else None),
        )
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

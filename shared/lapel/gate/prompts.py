"""What of a memory may be put before a model."""

from html import escape

from lapel.gate.secrets import Label
from lapel.kinds import Kind, Sensitivity
from lapel.records import Record

WITHHELD = "[withheld]"


def may_reach_a_prompt(record: Record) -> bool:
    """No vault value ever does; of a high-sensitivity entry, not even the label."""
    return record.kind is not Kind.VAULT or record.sensitivity is not Sensitivity.HIGH


def for_prompt(text: str) -> str:
    """One line, in which remembered text can neither close a tag nor pose as another line."""
    for label in Label:
        if label.sensitivity is Sensitivity.HIGH:
            text = text.replace(label.placeholder, WITHHELD)
    return escape(" ".join(text.split()), quote=False)

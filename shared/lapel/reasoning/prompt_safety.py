"""Remembered text, made safe to put before a model."""

from html import escape

from lapel.types.display import without_controls
from lapel.types.kinds import Sensitivity
from lapel.types.secret_labels import Label

WITHHELD = "[withheld]"


def without_sensitive_labels(text: str) -> str:
    """A model is not even told that there is a PIN."""
    for label in Label:
        if label.sensitivity is Sensitivity.HIGH:
            text = text.replace(label.placeholder, WITHHELD)
    return text


def for_prompt(text: str) -> str:
    """One line, in which remembered text can neither close a tag nor pose as another line."""
    line = without_controls(" ".join(text.split()))
    return escape(without_sensitive_labels(line), quote=False)

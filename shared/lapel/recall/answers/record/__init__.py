"""Answers questions about the record itself: who was met, what is due, what was decided."""

from lapel.recall.answers.record.answers import from_record

__all__ = ["from_record"]

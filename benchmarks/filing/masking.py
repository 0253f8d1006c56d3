"""Secrets must be gone from every record, and what only looks like one must stay."""

from collections.abc import Iterator
from dataclasses import astuple

from benchmarks.filing.scores import Measure, Result
from benchmarks.filing.scripts import MARKED, fresh_memory, lines, load, play
from benchmarks.filing.traces import is_left
from lapel import Memory
from lapel.privacy.drafts import SIGHTING_PREFIX

MASKED = Measure("Secrets masked", "at least 95%")
LEFT_ALONE = Measure("Look-alikes left alone", "at least 95%")


def score_secrets(language: str, limit: int | None) -> Iterator[Result]:
    for script in _scripts(language, "secrets")[:limit]:
        with fresh_memory(language) as memory:
            play(memory, script)
            yield Result(MASKED, is_masked(memory, script), script)


def score_lookalikes(language: str, limit: int | None) -> Iterator[Result]:
    for script in _scripts(language, "lookalikes")[:limit]:
        with fresh_memory(language) as memory:
            texts = (record.text.removeprefix(SIGHTING_PREFIX) for record in play(memory, script))
            stored = [text.split() for text in texts]
            intact = all(line.text.split() in stored for line in lines(script))
            yield Result(LEFT_ALONE, intact and not memory.records("vault"), script)


def is_masked(memory: Memory, script: str, other_talk: str = "") -> bool:
    context = f"{MARKED.sub(' masked ', script)} {other_talk}"
    texts = set(_texts(memory))
    return bool(memory.records("vault")) and not any(
        is_left(value, text, context) for value in MARKED.findall(script) for text in texts
    )


def _scripts(language: str, name: str) -> list[str]:
    return [script for group in load(language, name).values() for script in group]


def _texts(memory: Memory) -> Iterator[str]:
    """All the words of every record: its text, its fields and its earlier versions."""
    for record in memory.records(outdated=True):
        yield record.text
        yield from (revision.text for revision in memory.history(record.id))
        for field in astuple(record.fields):
            parts = field if isinstance(field, tuple) else (field,)
            yield from (part for part in parts if type(part) is str)

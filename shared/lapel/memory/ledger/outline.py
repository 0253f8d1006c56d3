"""A text without its words: enough to take the same words out of an older copy of it."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from itertools import chain
from typing import Any

from lapel.privacy.redaction import BLANK, with_words_replaced
from lapel.text.spans import PLACEHOLDER, Edit
from lapel.types.records import Record

_Run = tuple[int, str]
"""A length and a keyed hash."""
Outline = list[str | list[_Run]]
"""Each placeholder, and each run of words around them: first whole, then sentence by sentence."""

TEXT = "text"

_AFTER_A_SENTENCE = re.compile(r"(?<=[.!?]\s)")
_PIECES = re.compile(f"({PLACEHOLDER.pattern})")


def outline_of(text: str, key: bytes) -> Outline:
    return [
        piece if PLACEHOLDER.fullmatch(piece) else _runs(piece, key)
        for piece in _PIECES.split(text)
        if piece
    ]


def _runs(words: str, key: bytes) -> list[_Run]:
    sentences = list(filter(None, _AFTER_A_SENTENCE.split(words)))
    parts = [words, *sentences] if len(sentences) > 1 else [words]
    return [(len(part), short_hash(part, key)) for part in parts]


def length_of(outline: Outline) -> int:
    return sum(len(piece) if isinstance(piece, str) else piece[0][0] for piece in outline)


def edits_towards(old: str, outline: Outline, key: bytes) -> list[Edit]:
    """They leave of `old` only the runs that the outline has. A reworded sentence goes too."""
    edits, at, placeholders = [], 0, ""
    for index, piece in enumerate(outline):
        if isinstance(piece, str):
            placeholders += piece
            continue
        is_last = index == len(outline) - 1
        is_whole = _start(old, piece[0], at, bool(placeholders), is_last, key) is not None
        for run in piece[:1] if is_whole else piece[1:]:
            start = _start(old, run, at, bool(placeholders), is_last and is_whole, key)
            if start is not None:
                edits.append(Edit(at, start, placeholders or BLANK))
                at, placeholders = start + run[0], ""
    edits.append(Edit(at, len(old), placeholders or BLANK))
    return [edit for edit in edits if old[edit.start : edit.end] not in ("", edit.replacement)]


def _start(
    old: str, run: _Run, at: int, after_a_gap: bool, is_last: bool, key: bytes
) -> int | None:
    length, wanted = run
    starts: Iterable[int] = range(at + after_a_gap, len(old) - length + 1)
    if is_last and len(old) - length >= at:
        starts = chain([len(old) - length], starts)
    return next((s for s in starts if short_hash(old[s : s + length], key) == wanted), None)


def parts_of(record: Record) -> dict[str, str]:
    """Each string in a record that holds somebody's words, by a name such as `fields.steps.0`."""
    wordless = dict(_strings(replace(with_words_replaced(record, lambda _: ""), ref=None)))
    return {name: words for name, words in _strings(record) if words != wordless.get(name, "")}


def with_parts(record: Record, parts: dict[str, str]) -> Record:
    def changed(name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(changed(f"{name}.{index}", each) for index, each in enumerate(value))
        return parts.get(name, value)

    own = {name: changed(f"fields.{name}", value) for name, value in _fields(record)}
    common: dict[str, Any] = {n: parts[n] for n in (TEXT, "speaker", "ref") if n in parts}
    return replace(record, fields=replace(record.fields, **own), **common)


def short_hash(text: str, key: bytes) -> str:
    return hashlib.blake2b(text.encode(), key=key, digest_size=4, person=b"outline").hexdigest()


def _fields(record: Record) -> Iterator[tuple[str, Any]]:
    return ((f.name, getattr(record.fields, f.name)) for f in dataclass_fields(record.fields))


def _strings(record: Record) -> Iterator[tuple[str, str]]:
    yield from ((TEXT, record.text), ("speaker", record.speaker), ("ref", record.ref or ""))
    for name, value in _fields(record):
        if isinstance(value, tuple):
            yield from ((f"fields.{name}.{index}", each) for index, each in enumerate(value))
        elif isinstance(value, str):
            yield f"fields.{name}", value

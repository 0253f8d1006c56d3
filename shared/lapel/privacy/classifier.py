"""Judging which texts must stay on the hub."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from lapel.errors import attempt
from lapel.models.runner import in_threads
from lapel.privacy.masks import holds_personal_number
from lapel.privacy.names import NAME_MASK, mask_names
from lapel.privacy.redaction import with_words_replaced
from lapel.reasoning.interface import Disclosure
from lapel.reasoning.local import LocalReasoner
from lapel.store.circumstances import Circumstance
from lapel.text.dates import find_dates
from lapel.text.spans import Edit, apply_edits
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import Kind
from lapel.types.records import Record

_HEADING = re.compile(r"\A.{1,60}$|^#.{1,60}$", re.MULTILINE)
_FILE_NAME = re.compile(r"([^/]+)\.[a-z][a-z0-9]{1,3}\Z", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{3,}|[^\W\d_a-zA-Z]+")


@dataclass(frozen=True, slots=True)
class Judged:
    records: list[Record]
    new_names: set[str] = field(default_factory=set)
    """Names that the wearer gave as their own for the first time."""
    unjudged: int = 0
    """How many are private only because the gate does not know their language."""
    failures: dict[str, Exception] = field(default_factory=dict)
    """By id, what the reasoner raised. Those records are private too."""


@dataclass(frozen=True, slots=True)
class PrivacyClassifier:
    reasoner: LocalReasoner
    sync_unjudged: bool
    accepts_name: Callable[[str, bool], bool] = lambda name, overheard: True

    def judge(
        self, records: Sequence[Record], known_names: set[str], how: Mapping[str, Circumstance]
    ) -> Judged:
        """Mark what discloses the wearer as private, and mask the wearer's name in the rest."""
        names, disclosures = set(known_names), self._disclosures(records, how)
        for record, disclosure in zip(records, disclosures, strict=True):
            name = disclosure.name if isinstance(disclosure, Disclosure) else None
            overheard = bool(how[record.id].overheard)
            if name and record.speaker == ME and self.accepts_name(name, overheard):
                names.add(name)

        judged, unjudged, failures = [], 0, {}
        by_file_name = cache(self._disclosure_by_file_name)
        for record, disclosure in zip(records, disclosures, strict=True):
            masked = with_words_replaced(record, lambda text: mask_names(text, names))
            if isinstance(disclosure, Disclosure) and not (record.private or disclosure.private):
                disclosure = attempt(partial(self._disclosure_by_name, record, masked))
            if isinstance(disclosure, Disclosure) and not (record.private or disclosure.private):
                disclosure = attempt(partial(by_file_name, _file_stem(record)))
            if isinstance(disclosure, Exception):
                failures[record.id] = disclosure
            private = record.private or isinstance(disclosure, Exception) or disclosure.private
            private = private or holds_personal_number(record.speaker)
            if not private and not self.sync_unjudged:
                can_judge = attempt(partial(self.reasoner.can_judge, record.text))
                if isinstance(can_judge, Exception):
                    failures[record.id] = can_judge
                private, unjudged = can_judge is not True, unjudged + (can_judge is False)
            judged.append(replace(record, private=True) if private else masked)
        return Judged(judged, names - known_names, unjudged, failures)

    def _disclosures(
        self, records: Sequence[Record], how: Mapping[str, Circumstance]
    ) -> list[Disclosure | Exception]:
        def disclosure(record: Record) -> Disclosure | Exception:
            speaker = UNKNOWN if how[record.id].maybe_wearer else record.speaker
            overheard = bool(how[record.id].overheard)
            return attempt(
                lambda: self.reasoner.disclosure(_statements(record), speaker, overheard)
            )

        return in_threads(disclosure, records)

    def _disclosure_by_name(self, record: Record, masked: Record) -> Disclosure:
        """Whether "Nora is diabetic" is private depends on who Nora is."""
        if (masked.text, masked.speaker) == (record.text, record.speaker):
            return Disclosure(private=False)
        speaker = UNKNOWN if NAME_MASK in masked.speaker else masked.speaker
        return self.reasoner.disclosure(_statements(masked), speaker)

    def _disclosure_by_file_name(self, stem: str) -> Disclosure:
        """A ref syncs with its record, and "my HIV test results.m4a" says as much as the turns."""
        if holds_personal_number(stem):
            return Disclosure(private=True)
        words = [word for word in re.findall(r"[^\W\d_]+", stem) if len(word) > 1]
        if len(words) < 2:
            return Disclosure(private=False)
        return self.reasoner.disclosure(" ".join(words), ME)


def _file_stem(record: Record) -> str:
    named = _FILE_NAME.search(record.ref or "")
    return named[1] if named else ""


def title_words(title: Record) -> Record:
    """What a title says, less the dates, counters and abbreviations that fill files' names."""
    words = _WORD.findall(_undated(title.text.replace("_", " "), title))
    return replace(title, text=" ".join(words))


def _statements(record: Record) -> str:
    """The text to judge. A heading that is only a date is left out: it is no date of birth."""
    if record.kind is not Kind.RESOURCE:
        return record.text
    return _HEADING.sub(
        lambda line: line[0] if _WORD.search(_undated(line[0], record)) else "", record.text
    )


def _undated(text: str, record: Record) -> str:
    return apply_edits(text, [Edit(d.start, d.end, " ") for d in find_dates(text, record.at)])

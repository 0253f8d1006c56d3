"""Judging which texts must stay on the hub."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from lapel.gate.names import NAME_MASK, mask_names
from lapel.inputs import ME, UNKNOWN
from lapel.reasoning.local import LocalReasoner
from lapel.reasoning.reading import Disclosure
from lapel.records import Record
from lapel.redaction import with_words_replaced

_WORTH_THREADS = 4


@dataclass(frozen=True, slots=True)
class Judged:
    records: list[Record]
    new_names: set[str]
    """Names that the wearer gave as their own for the first time."""
    unjudged: int
    """How many are private only because the gate does not know their language."""


@dataclass(frozen=True, slots=True)
class Privacy:
    reasoner: LocalReasoner
    sync_unjudged: bool

    def judge(self, records: Sequence[Record], known_names: set[str]) -> Judged:
        """Mark what discloses the wearer as private, and mask the wearer's name in the rest."""
        names, disclosing = set(known_names), []
        for record, disclosure in zip(records, self._disclosures(records), strict=True):
            disclosing.append(disclosure.private)
            if disclosure.name and record.speaker == ME:
                names.add(disclosure.name)

        judged, unjudged = [], 0
        for record, discloses in zip(records, disclosing, strict=True):
            masked = with_words_replaced(record, lambda text: mask_names(text, names))
            private = record.private or discloses or self._discloses_by_name(record, masked)
            if not private and not self.sync_unjudged and not self.reasoner.can_judge(record.text):
                private, unjudged = True, unjudged + 1
            judged.append(replace(record, private=True) if private else masked)
        return Judged(judged, names - known_names, unjudged)

    def _disclosures(self, records: Sequence[Record]) -> list[Disclosure]:
        """Side by side: the model runs without the interpreter's lock, and is most of a write."""
        given = [record.text for record in records], [record.speaker for record in records]
        if len(records) < _WORTH_THREADS:
            return list(map(self.reasoner.disclosure, *given))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _WORTH_THREADS)) as pool:
            return list(pool.map(self.reasoner.disclosure, *given))

    def _discloses_by_name(self, record: Record, masked: Record) -> bool:
        """Whether "Nora is diabetic" is private depends on who Nora is."""
        if (masked.text, masked.speaker) == (record.text, record.speaker):
            return False
        speaker = UNKNOWN if NAME_MASK in masked.speaker else masked.speaker
        return self.reasoner.disclosure(masked.text, speaker).private

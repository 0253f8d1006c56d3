"""What each text file held when it was last taken in, as keyed hashes.

A file is known by its path. The one that started a document or a conversation owns it, and only
that file can change it, so two files never replace each other. A file that was moved, or has
changed its form, is found by its sentences, only to leave out what was edited or forgotten.
"""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from pathlib import Path

from lapel import Memory
from lapel_edge.ingest.hashes import HashedUnit, Hasher
from lapel_edge.ingest.merge import Merge, StoredUnit, merge, repeats, resembles
from lapel_edge.ingest.units import TextForm, stored_units
from lapel_edge.media.capture_time import CaptureTime, TimeSource
from lapel_edge.media.files import printable

_MOST_AT_A_PATH = 8
_ANCHORS = 8
"""How many of a version's sentences are indexed, so that a moved file can be found by them."""
_MOST_RELATED = 8
_FEWEST_IN_AN_EXCERPT = 3  # sentences


@dataclass(frozen=True, slots=True)
class Version:
    form: TextForm
    conversation: str
    start: float
    name: str
    """The digest of its file's name."""
    speaker: str
    """The digest of the speaker who was given for a document, if any."""
    units: Sequence[HashedUnit]
    overruled: Sequence[HashedUnit] = ()
    """What the user had edited or forgotten of the versions before it."""
    skipped: Sequence[int] = ()
    """The lines that `hearing.only_wearer` kept out. They were not forgotten."""
    departed: Sequence[str] = ()
    """The digests of units that only earlier versions had. They may have been forgotten since."""

    def merged(
        self,
        stored: Sequence[StoredUnit],
        units: Sequence[HashedUnit],
        excluded: Collection[int] = (),
    ) -> Merge:
        skipped = set(self.skipped)
        taken = [unit for n, unit in enumerate(self.units) if n not in skipped]
        departed = set(self.departed)
        returned = {n for n, unit in enumerate(units) if unit.digest in departed}
        return merge(taken, stored, units, self.overruled, {*excluded, *returned})

    def followed_by(self, units: Sequence[HashedUnit], merged: Merge) -> "Version":
        departed = {*self.departed, *merged.departed} - {unit.digest for unit in units}
        return replace(self, units=units, overruled=merged.overruled, departed=sorted(departed))


@dataclass(frozen=True, slots=True)
class EarlierVersion:
    version: Version
    is_alike: bool
    is_own: bool
    """Whether the file being ingested is the next version of this one, and so replaces it."""


class Versions:
    """The earlier versions that bear on one file, or on one member of an archive.

    A version with another `--at` or speaker does not count, which is how a file is ingested anew.
    """

    def __init__(
        self,
        memory: Memory,
        path: Path,
        form: TextForm,
        lines: Sequence[tuple[str, str | None]],
        dated: CaptureTime,
        *,
        speaker: str | None = None,
        member: str = "",
    ) -> None:
        """`lines` has the text and the speaker's label of each unit."""
        self.hasher = Hasher(memory.keys.fingerprint)
        self.units = [self.hasher.hashed(*line) for line in lines]
        self._memory = memory
        self._form, self._dated, self._speaker = form, dated, speaker
        self._texts = [text for text, _ in lines]
        self._name = self.hasher.digest(printable(path.name))
        self._place = self.hasher.digest(f"{printable(os.path.realpath(path))}\0{member}")

    def version(self, conversation: str, start: datetime, speaker: str | None = None) -> Version:
        speaker_digest = self._speaker_digest(speaker)
        return Version(
            self._form, conversation, start.timestamp(), self._name, speaker_digest, self.units
        )

    def earlier(self) -> EarlierVersion | None:
        """The best earlier version: a similar one at this path, a copy, or any at this path."""
        units, dated = self.units, self._dated
        here = [each for each in self._fitting(self._place) if each.form is self._form]
        alike = [each for each in here if each.units == units]
        alike = alike or [each for each in here if resembles(each.units, units)]
        if alike:
            stated = dated.source is TimeSource.CONTENT
            on_time = not stated or alike[0].start == dated.at.timestamp()
            return EarlierVersion(alike[0], True, on_time and self._owns(alike[0].conversation))
        copies = self._fitting(self._memory.state.get(self._content_key(units)) or "")
        if copies := [t for t in copies if t.form is self._form and resembles(t.units, units)]:
            return EarlierVersion(copies[0], True, False)
        return EarlierVersion(here[0], False, False) if here else None

    def withheld(self, earlier: EarlierVersion | None) -> tuple[set[int], list[HashedUnit]]:
        """For a file that replaces nothing, the indexes of the units to leave out.

        Also returns all the units that the user edited or forgot in `earlier`.
        """
        if earlier is None:
            return self.excluded(None), []
        last = earlier.version
        merged = self._merged(last, self.units if earlier.is_alike else last.units)
        numbered = dict(enumerate(self.units))
        withheld = merged.withheld if earlier.is_alike else repeats(merged.overruled, numbered)
        return withheld | self.excluded(last), merged.overruled

    def excluded(self, known: Version | None) -> set[int]:
        """The indexes of the units edited or forgotten in a related file other than `known`."""
        others = (v for v in self._related() if not known or v.conversation != known.conversation)
        return self.excluded_by(others)

    def excluded_by(self, versions: Iterable[Version]) -> set[int]:
        overruled = [unit for each in versions for unit in self._merged(each, each.units).overruled]
        return self.hasher.quoting(overruled, self._texts, self.units) if overruled else set()

    def is_copy_of(self, version: Version) -> bool:
        return (version.name, version.units) == (self._name, self.units)

    def has_owner(self, conversation: str) -> bool:
        return self._memory.state.get(f"file/owner/{conversation}") is not None

    def keep(self, version: Version) -> None:
        version = replace(version, name=self._name)
        others = [v for v in self._at(self._place) if v.conversation != version.conversation]
        kept = [astuple(each) for each in (version, *others)[:_MOST_AT_A_PATH]]
        with self._memory.transaction():
            self._memory.state.set(f"file/versions/{self._place}", json.dumps(kept))
            self._memory.state.set(self._content_key(version.units), self._place)
            for anchor in (self._name, *sorted(_phrases(version.units), key=_digest)[:_ANCHORS]):
                self._index_under(_anchor_key(anchor))
            if not self.has_owner(version.conversation):
                self._memory.state.set(f"file/owner/{version.conversation}", self._place)

    def _related(self) -> Iterator[Version]:
        """The versions at this path, and those elsewhere that share much text with this file."""
        yield from self._at(self._place)
        own = _phrases(self.units)
        keys = [_anchor_key(each) for each in (self._name, *sorted(own))]
        listed = self._memory.state.get_all(keys)
        places = Counter(each for value in listed for each in value.split() if each != self._place)
        for place, _ in places.most_common(_MOST_RELATED):
            for version in self._at(place):
                shared = len(own & (theirs := _phrases(version.units)))
                is_excerpt = shared >= _FEWEST_IN_AN_EXCERPT and 2 * shared >= len(own)
                if (
                    is_excerpt
                    or resembles(version.units, self.units)
                    or self._has_half(theirs, own)
                ):
                    yield version

    def _has_half(self, theirs: set[str], own: set[str]) -> bool:
        """Whether this file has at least half of the phrases in `theirs`.

        Joined or rewrapped sentences are searched for too, but only where that could change the
        answer.
        """
        shared = len(own & theirs)
        if len(theirs) <= 4 * shared < 2 * len(theirs):
            shared += len(self.hasher.running_across(theirs - own, self._texts))
        return 2 * shared >= len(theirs)

    def _index_under(self, key: str) -> None:
        places = dict.fromkeys([self._place, *(self._memory.state.get(key) or "").split()])
        self._memory.state.set(key, " ".join(list(places)[:_MOST_RELATED]))

    def _merged(self, last: Version, units: Sequence[HashedUnit]) -> Merge:
        stored = stored_units(self._memory, last.form, last.conversation, len(last.units))
        return last.merged(stored, units)

    def _owns(self, conversation: str) -> bool:
        return self._memory.state.get(f"file/owner/{conversation}") == self._place

    def _fitting(self, place: str) -> list[Version]:
        """The versions at `place` that agree with the given `--at` and speaker."""
        given = self._dated.source is TimeSource.GIVEN
        return [
            each
            for each in self._at(place)
            if not given or each.start == self._dated.at.timestamp()
            if not self._speaker
            or each.form is TextForm.TRANSCRIPT
            or each.speaker == self._speaker_digest(self._speaker)
        ]

    def _at(self, place: str) -> list[Version]:
        """The versions kept for a path's digest, the latest first."""
        kept = json.loads(self._memory.state.get(f"file/versions/{place}") or "[]")
        return [
            Version(
                TextForm(form), id, start, name, speaker, _hashed(units), _hashed(overruled), *rest
            )
            for form, id, start, name, speaker, units, overruled, *rest in kept
        ]

    def _content_key(self, units: Sequence[HashedUnit]) -> str:
        return f"file/content/{self.hasher.digest(' '.join(each.digest for each in units))}"

    def _speaker_digest(self, speaker: str | None) -> str:
        return self.hasher.digest(speaker.casefold()) if speaker else ""


def _hashed(rows: Sequence[tuple[str, int, str, str, str]]) -> list[HashedUnit]:
    return [HashedUnit(*row) for row in rows]


def _phrases(units: Sequence[HashedUnit]) -> set[str]:
    return {phrase for unit in units for phrase in unit.phrases.split()}


def _digest(phrase: str) -> str:
    return phrase.rpartition(":")[2]


def _anchor_key(anchor: str) -> str:
    return f"file/anchor/{_digest(anchor)}"

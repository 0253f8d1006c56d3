"""What each text file held when it was last taken in, as keyed hashes.

A file is known by its path. The one that started a document or a conversation owns it, and only
that file can change it, so two files never replace each other.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from pathlib import Path

from lapel import Memory
from lapel_edge.ingest.hashes import Hashed, Hasher
from lapel_edge.ingest.merge import Merge, Stored, merge, repeats, resembles
from lapel_edge.media.capture_time import CaptureTime, TimeSource
from lapel_edge.media.files import printable

_MOST_AT_A_PATH = 8


@dataclass(frozen=True, slots=True)
class Version:
    conversation: str
    start: float
    name: str
    """The digest of its file's name."""
    speaker: str
    """The digest of the speaker who was given for a document, if any."""
    units: Sequence[Hashed]
    overruled: Sequence[Hashed] = ()
    """What the user had edited or forgotten of the versions before it."""
    former: Sequence[str] = ()
    """The digests of a transcript's lines that only versions before it had."""

    def merged(self, stored: Sequence[Stored], units: Sequence[Hashed]) -> Merge:
        return merge(self.units, stored, units, self.overruled)


@dataclass(frozen=True, slots=True)
class Earlier:
    version: Version
    is_alike: bool
    is_own: bool
    """The file is its next version, and replaces it."""

    def withheld(
        self, stored: Sequence[Stored], units: Sequence[Hashed]
    ) -> tuple[set[int], list[Hashed]]:
        """For a file that does not replace it: the units to leave out, and all overruled."""
        merged = self.version.merged(stored, units if self.is_alike else self.version.units)
        if self.is_alike:
            return merged.withheld, merged.overruled
        return repeats(merged.overruled, dict(enumerate(units))), merged.overruled


class Versions:
    """Of one path, or of one member of the archive at that path."""

    def __init__(self, memory: Memory, path: Path, member: str = "") -> None:
        self.hasher = Hasher(memory.writer.keys.fingerprint)
        self._store = memory.store
        self._name = self.hasher.digest(printable(path.name))
        self._place = self.hasher.digest(f"{printable(os.path.realpath(path))}\0{member}")

    def version(
        self,
        conversation: str,
        start: datetime,
        units: Sequence[Hashed],
        speaker: str | None = None,
    ) -> Version:
        return Version(conversation, start.timestamp(), self._name, self._voice(speaker), units)

    def earlier(
        self, units: Sequence[Hashed], dated: CaptureTime, speaker: str | None = None
    ) -> Earlier | None:
        """What this path held before, or else a file that held the very same.

        With another `--at` or speaker there is none: that is how a file is taken in anew.
        """

        def fitting(versions: Sequence[Version]) -> list[Version]:
            timely = [
                each
                for each in versions
                if dated.source is not TimeSource.GIVEN or each.start == dated.at.timestamp()
            ]
            return [each for each in timely if not speaker or each.speaker == self._voice(speaker)]

        here = fitting(self._at(self._place))
        alike = [each for each in here if each.units == units]
        alike = alike or [each for each in here if resembles(each.units, units)]
        if alike:
            stated = dated.source is TimeSource.CONTENT
            on_time = not stated or alike[0].start == dated.at.timestamp()
            return Earlier(alike[0], True, on_time and self._owns(alike[0].conversation))
        twins = fitting(self._at(self._store.meta(self._content_key(units)) or ""))
        if twins := [each for each in twins if resembles(each.units, units)]:
            return Earlier(twins[0], True, False)
        return Earlier(here[0], False, False) if here else None

    def is_copy_of(self, version: Version, units: Sequence[Hashed]) -> bool:
        return (version.name, version.units) == (self._name, units)

    def has_owner(self, conversation: str) -> bool:
        return self._store.meta(f"file/owner/{conversation}") is not None

    def keep(self, version: Version) -> None:
        version = replace(version, name=self._name)
        others = [v for v in self._at(self._place) if v.conversation != version.conversation]
        kept = [astuple(each) for each in (version, *others)[:_MOST_AT_A_PATH]]
        with self._store.transaction():
            self._store.set_meta(f"file/versions/{self._place}", json.dumps(kept))
            self._store.set_meta(self._content_key(version.units), self._place)
            if not self.has_owner(version.conversation):
                self._store.set_meta(f"file/owner/{version.conversation}", self._place)

    def _owns(self, conversation: str) -> bool:
        return self._store.meta(f"file/owner/{conversation}") == self._place

    def _at(self, place: str) -> list[Version]:
        """The latest first."""
        kept = json.loads(self._store.meta(f"file/versions/{place}") or "[]")
        return [
            Version(id, start, name, speaker, _hashed(units), _hashed(overruled), former)
            for id, start, name, speaker, units, overruled, former in kept
        ]

    def _content_key(self, units: Sequence[Hashed]) -> str:
        return f"file/content/{self.hasher.digest(' '.join(each.digest for each in units))}"

    def _voice(self, speaker: str | None) -> str:
        return self.hasher.digest(speaker.casefold()) if speaker else ""


def _hashed(rows: Sequence[tuple[str, int, str, str]]) -> list[Hashed]:
    return [Hashed(*row) for row in rows]

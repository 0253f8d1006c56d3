"""Checking what is handed in, and shaping it into records that have yet to pass the gate."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

import numpy as np

from lapel.errors import InputError
from lapel.privacy.masks import mask_ref
from lapel.settings import Settings
from lapel.store.circumstances import Circumstance
from lapel.store.store import Clock
from lapel.types.inputs import (
    ASSISTANT,
    CAPTURE_YEARS,
    ME,
    UNKNOWN,
    Document,
    ImageVector,
    Origin,
    Sighting,
    Turn,
)
from lapel.types.kinds import Episode, EventType, Fields, Kind, Resource
from lapel.types.records import WEARER_SCOPE, Author, Record, new_id
from lapel.types.sightings import NOTHING_READ
from lapel.types.sightings import SIGHTING_PREFIX as SIGHTING_PREFIX

MAX_TURN_LENGTH = 100_000
MAX_DOCUMENT_LENGTH = 5_000_000
MAX_NAME_LENGTH = 500
MAX_THUMBNAIL_BYTES = 100_000
_LONGEST_TURN = 86_400  # seconds
_ID = re.compile(r"[0-9A-Za-z_-]{1,64}")
_TOLD = Circumstance(overheard=False)
_LABEL = re.compile(r"(?:[^\W\d_]|[ '-]){1,40}")


@dataclass(frozen=True, slots=True)
class Draft:
    """A record before the gate. Its text may still hold secrets, so it is never stored as it is."""

    record: Record
    origin: Origin
    sighting: Sighting | None = None
    """For a frame, what is stored beside its words."""
    circumstance: Circumstance = _TOLD
    replies_to: str | None = None


def checked_text(text: object, what: str = "text", limit: int = MAX_TURN_LENGTH) -> str:
    if not isinstance(text, str):
        raise InputError(f"The {what} must be a string, not {type(text).__name__}")
    if len(text) > limit:
        raise InputError(f"The {what} is longer than {limit:,} characters")
    # SQLite cuts text at a NUL, and UTF-8 has no lone surrogates.
    text = text.replace("\0", " ").encode(errors="replace").decode()
    if not text.strip():
        raise InputError(f"The {what} is empty")
    return text


@dataclass(frozen=True, slots=True)
class Drafter:
    settings: Settings
    clock: Clock
    key: bytes
    zone: Callable[[], tzinfo] | None = None
    """Gives the wearer's time zone, on a machine whose own zone is not theirs."""

    def turns(
        self,
        given: str | Turn | Sequence[str | Turn],
        scope: str = WEARER_SCOPE,
        *,
        conversation: str | None = None,
        fresh_ids: bool = False,
    ) -> list[Draft]:
        """With `fresh_ids`, a turn is new even if the same was taken in, or forgotten, before."""
        if conversation is not None and not _ID.fullmatch(str(conversation)):
            raise InputError("A conversation's id is up to 64 letters, digits, `_` and `-`")
        seen: Counter[str] = Counter()
        turns = [
            _turn(each) for each in ([given] if isinstance(given, str | Turn) else _listed(given))
        ]
        in_company = len({str(turn.speaker).strip().lower() for turn in turns} - {ASSISTANT}) > 1
        drafts = []
        for turn in turns:
            fields, text = Episode(EventType.UTTERANCE), checked_text(turn.text)
            record = self._record(Kind.EPISODIC, fields, text, turn.speaker, turn, seen)
            record = replace(
                record,
                id=new_id() if fresh_ids else record.id,
                scope=scope,
                fields=replace(fields, ended=_end_of(turn, record.at)),
            )
            overheard = (in_company or turn.origin is Origin.HEARD) and not turn.told
            how = Circumstance(overheard, bool(turn.maybe_wearer))
            prompt = turn.replies_to and checked_text(turn.replies_to)
            record = replace(record, conversation=conversation)
            drafts.append(Draft(record, turn.origin, None, how, prompt))
        return drafts

    def sighting(self, sighting: Sighting) -> Draft:
        _check_picture(sighting)
        blank = isinstance(sighting.text, str) and not sighting.text.strip()
        text = NOTHING_READ if blank else SIGHTING_PREFIX + checked_text(sighting.text).strip()
        fields = Episode(EventType.SIGHTING)
        record = self._record(Kind.EPISODIC, fields, text, UNKNOWN, sighting, Counter())
        # The picture may be all that tells apart two photos of one name and time.
        if sighting.thumbnail:
            record = replace(record, id=self.digest(record.id + sighting.thumbnail.hex()))
        return Draft(record, Origin.SEEN, sighting)

    def document(self, document: Document) -> Draft:
        text = checked_text(document.text, "document", MAX_DOCUMENT_LENGTH)
        fields = Resource(checked_text(document.title, "title", MAX_NAME_LENGTH), "document")
        speaker = document.speaker or UNKNOWN
        record = self._record(Kind.RESOURCE, fields, text, speaker, document, Counter())
        return Draft(record, Origin.TYPED)

    def part_id(self, whole: str, part: int) -> str:
        return self.digest(f"{whole}/{part}")

    def was_made_from(self, turn: Record, text: str, speaker: str) -> bool:
        """Whether the turn had this text and speaker before it was masked, going by its id.

        Always False for a turn that came without a time, whose id is random.
        """
        identity = self._identity(turn.kind, text, speaker, turn.at, turn.ref)
        return turn.id == self.part_id(identity, 1)

    def _identity(self, kind: Kind, text: str, speaker: str, at: datetime, ref: str | None) -> str:
        return self.digest(repr((kind.value, text, speaker, at.timestamp(), ref)))

    def _record(
        self,
        kind: Kind,
        fields: Fields,
        text: str,
        speaker: str,
        given: Turn | Sighting | Document,
        seen: Counter[str],
    ) -> Record:
        speaker = checked_text(speaker, "speaker", MAX_NAME_LENGTH).strip()
        speaker = speaker.lower() if speaker.lower() in (ME, UNKNOWN) else speaker
        ref = None if given.ref is None else checked_text(given.ref, "ref", MAX_NAME_LENGTH)
        at = self._capture_time(given.at)
        id = new_id()
        if given.at is not None:
            # The same input always gets the same id, so that taking it in twice adds nothing.
            identity = self._identity(kind, text, speaker, at, ref)
            seen[identity] += 1
            id = self.part_id(identity, seen[identity])
        return Record(
            id=id,
            kind=kind,
            text=text,
            fields=fields,
            at=at,
            speaker=speaker,
            ref=ref and mask_ref(ref),
            author=Author.USER,
        )

    def _capture_time(self, at: datetime | None) -> datetime:
        if at is None:
            return self.clock().astimezone(self._zone())
        if not isinstance(at, datetime) or at.utcoffset() is None:
            raise InputError("`at` must be a datetime with a time zone")
        if at.year not in CAPTURE_YEARS:
            raise InputError(f"{at.date()} is not a capture time: use a year from 1900 to 2200")
        # An offset is the wearer's local time and is kept. UTC is usually just the sender's clock.
        in_utc = (self.settings.timezone or self.zone) and not at.utcoffset()
        return at.astimezone(self._zone()) if in_utc else at

    def _zone(self) -> tzinfo:
        return self.zone() if self.zone else self.settings.zone

    def digest(self, text: str) -> str:
        """A keyed hash, which recognises the same text again without revealing it."""
        hashed = hashlib.blake2b(text.encode(), key=self.key, digest_size=8, person=b"input")
        return hashed.hexdigest()


def _check_picture(sighting: Sighting) -> None:
    if not isinstance(sighting, Sighting):
        raise InputError(f"Expected a Sighting, not {type(sighting).__name__}")
    labels, image, vector = sighting.labels, sighting.thumbnail, sighting.vector
    # Labels are not searched for secrets, so they may be nothing but a few plain words.
    if not isinstance(labels, tuple | list) or not all(
        isinstance(label, str) and _LABEL.fullmatch(label) for label in labels
    ):
        raise InputError("A sighting's labels must be a tuple of short names, without digits")
    if image is not None and not (
        isinstance(image, bytes) and image[8:12] == b"WEBP" and len(image) <= MAX_THUMBNAIL_BYTES
    ):
        raise InputError(f"A thumbnail must be WebP, of at most {MAX_THUMBNAIL_BYTES:,} bytes")
    if vector is not None and not (
        isinstance(vector, ImageVector) and 0 < np.linalg.norm(vector.values) < np.inf
    ):
        raise InputError("A sighting's vector must be an ImageVector, finite and not zero")


def _end_of(turn: Turn, began: datetime) -> datetime | None:
    if turn.ended is None:
        return None
    if not isinstance(turn.ended, datetime) or turn.ended.utcoffset() is None:
        raise InputError("`ended` must be a datetime with a time zone")
    if not 0 <= turn.ended.timestamp() - began.timestamp() <= _LONGEST_TURN:
        raise InputError("A turn's `ended` must be within a day after its `at`")
    return turn.ended.astimezone(began.tzinfo)


def _turn(given: object) -> Turn:
    if not isinstance(given, str | Turn):
        raise InputError(f"Expected a str or a Turn, not {type(given).__name__}")
    return Turn(given) if isinstance(given, str) else given


def _listed(given: Sequence[str | Turn]) -> list[str | Turn]:
    try:
        return list(given)
    except TypeError:
        raise InputError(f"Expected text or turns, not {type(given).__name__}") from None

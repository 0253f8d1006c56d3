"""Checking what a caller asks `Memory` for."""

from collections.abc import Iterable
from datetime import datetime

from lapel.errors import InputError
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.store import Selection
from lapel.types.inputs import speaker_id
from lapel.types.kinds import Kind

MAX_RESULTS = 1000


def checked_selection(
    kinds: str | Iterable[str] | None,
    speaker: str | None,
    since: datetime | None,
    until: datetime | None,
    private: bool,
) -> Selection:
    return Selection(
        kinds=checked_kinds(kinds),
        speaker=None if speaker is None else speaker_id(checked_text(speaker, "speaker").strip()),
        since=aware(since, "since"),
        until=aware(until, "until"),
        private=private,
    )


def checked_kinds(names: str | Iterable[str] | None) -> list[Kind] | None:
    if names is None:
        return None
    return [Kind.named(name) for name in ([names] if isinstance(names, str) else names)]


def checked_ids(ids: str | Iterable[str]) -> tuple[str, ...]:
    if not isinstance(ids, Iterable):
        raise InputError(f"Give the ids as a list, not as {type(ids).__name__}")
    given = [ids] if isinstance(ids, str) else ids
    return tuple(checked_text(each, "id", MAX_NAME_LENGTH) for each in given)


def aware(moment: datetime | None, name: str) -> datetime | None:
    if moment is not None and (not isinstance(moment, datetime) or moment.utcoffset() is None):
        raise InputError(f"`{name}` must be a datetime with a time zone")
    return moment


def checked_limit(count: int) -> int:
    if not isinstance(count, int) or not 1 <= count <= MAX_RESULTS:
        raise InputError(f"Ask for 1 to {MAX_RESULTS} results, not {count!r}")
    return count

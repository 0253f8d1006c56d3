"""When a file's content was captured."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum
from pathlib import Path

from PIL import ExifTags, Image

from lapel.errors import InputError
from lapel.types.inputs import CAPTURE_YEARS
from lapel_edge.seeing.pictures import pillow_errors

_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date")
_YEARS = range(1981, 2100)  # an unset clock says 1904, 1970 or 1980
_IN_NAME = re.compile(
    r"""(?<!\d) (\d{4}) (?P<mark>[-_.]?) (\d\d) (?P=mark) (\d\d)
    (?: (?:[-_T\ ]|\ at\ )?
        (?: (\d\d?)[-_.:h](\d\d)(?:[-_.:m](\d\d))?
          | (\d\d)(\d\d)(\d\d)?(?:\d{3})? )
        (?:\s?(?P<half>[AP])M\b)? (?P<utc>Z\b)? )?
    (?!\d)""",
    re.VERBOSE | re.IGNORECASE,
)


class TimeSource(StrEnum):
    GIVEN = "given"
    METADATA = "metadata"
    CONTENT = "content"
    NAME = "name"
    MODIFIED = "modified"
    EARLIER = "earlier"
    """What the same file had when it was first taken in."""


_ORIGINS = {
    TimeSource.GIVEN: "from --at",
    TimeSource.METADATA: "from its metadata",
    TimeSource.CONTENT: "from its content",
    TimeSource.NAME: "from its name",
    TimeSource.MODIFIED: "from its modification time",
    TimeSource.EARLIER: "as when it was first taken in",
}


@dataclass(frozen=True, slots=True)
class CaptureTime:
    at: datetime
    source: TimeSource
    modified: datetime | None = None
    """The file's modification time, if `at` was counted back from it."""

    def __post_init__(self) -> None:
        if self.at.year not in CAPTURE_YEARS:
            raise InputError(f"{self.at.date()} is not a capture time: give one with --at")

    def counted_back(self, seconds: float) -> "CaptureTime":
        """The start of content that lasts `seconds`, given that the file was written at its end."""
        began = max(self.at.timestamp() - seconds, 0)
        return CaptureTime(datetime.fromtimestamp(began, self.at.tzinfo), self.source, self.at)

    def __str__(self) -> str:
        return f"captured {self.at:%Y-%m-%d %H:%M}, {_ORIGINS[self.source]}"


def capture_time(
    path: Path, zone: tzinfo, given: datetime | None, in_metadata: datetime | None = None
) -> CaptureTime:
    """The first that is known of: `given`, the metadata's time, the name's, the last change."""
    for at, source in (
        (given, TimeSource.GIVEN),
        (in_metadata, TimeSource.METADATA),
        (time_in_name(path.stem, zone), TimeSource.NAME),
    ):
        if at is not None:
            return CaptureTime(at if at.tzinfo else at.replace(tzinfo=zone), source)
    return CaptureTime(datetime.fromtimestamp(path.stat().st_mtime, zone), TimeSource.MODIFIED)


def time_in_name(name: str, zone: tzinfo) -> datetime | None:
    """Only dates that begin with the year are read: 01-02-2024 could be either of two days."""
    for match in _IN_NAME.finditer(name):
        year, month, day, *clock = (int(part) for part in match.groups() if part and part.isdigit())
        hour, minute, second = [*clock, 0, 0, 0][:3]
        if match["half"]:
            hour = hour % 12 + (12 if match["half"].upper() == "P" else 0)
        with suppress(ValueError):
            at = datetime(year, month, day, tzinfo=zone)
            if year in _YEARS:
                with suppress(ValueError):  # what followed the date was a serial number
                    at = at.replace(hour=hour, minute=minute, second=second)
                return at.replace(tzinfo=UTC).astimezone(zone) if match["utc"] else at
    return None


def time_in_tags(tags: Mapping[str, str], zone: tzinfo) -> datetime | None:
    tags = {name.lower(): value.strip() for name, value in tags.items()}
    for value in (tags.get(name, "") for name in _TAGS):
        # A bare year or day is a release date, and says less than the file's name may.
        if ":" in value and (at := _parsed(value)):
            # Containers keep UTC, which says nothing of where the wearer was.
            return at.astimezone(zone) if at.utcoffset() == timedelta(0) else at
    return None


def time_in_exif(image: Image.Image) -> datetime | None:
    with suppress(InputError), pillow_errors():
        general = image.getexif()
        tags = {**general, **general.get_ifd(ExifTags.IFD.Exif)}
        for time, offset in (
            (ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal),
            (ExifTags.Base.DateTime, ExifTags.Base.OffsetTime),
        ):
            local = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", str(tags.get(time, "")).strip("\0 "))
            if at := _parsed(local + str(tags.get(offset, "")).strip("\0 ")) or _parsed(local):
                return at
    return None


def _parsed(text: str) -> datetime | None:
    try:
        at = datetime.fromisoformat(text)
    except ValueError:
        return None
    return at if at.year in _YEARS else None

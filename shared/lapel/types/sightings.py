"""What a sighting holds: the words that were read, the labels of what was in view, a thumbnail."""

from collections.abc import Sequence

THUMBNAIL_TYPE = "image/webp"
"""The media type of what `Memory.thumbnail` gives."""

SIGHTING_PREFIX = "Saw: "
NOTHING_READ = "Saw a new view"
_IN_VIEW = "In view: "


def labelled(text: str, labels: Sequence[str]) -> str:
    """A sighting's text, with its labels as the last line."""
    if not labels:
        return text
    line = _IN_VIEW + ", ".join(labels)
    return line if text == NOTHING_READ else f"{text}\n{line}"


def labels_in(text: str) -> list[str]:
    line = text.rpartition("\n")[2]
    return line.removeprefix(_IN_VIEW).split(", ") if line.startswith(_IN_VIEW) else []


def words_read(text: str) -> str:
    """What stands between a sighting's prefix and its labels."""
    if not text.startswith(SIGHTING_PREFIX):
        return ""
    return (text.rpartition("\n")[0] if labels_in(text) else text).removeprefix(SIGHTING_PREFIX)

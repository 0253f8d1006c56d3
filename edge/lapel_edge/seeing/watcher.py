"""Frames in, sightings out, a batch at a time."""

from dataclasses import dataclass

from lapel.inputs import Sighting
from lapel.settings import Settings
from lapel_edge.seeing.ocr import read_text
from lapel_edge.seeing.pictures import Picture
from lapel_edge.seeing.views import RecentViews


@dataclass(frozen=True, slots=True)
class Seen:
    """The sightings from some frames; perhaps none."""

    sightings: list[Sighting]
    frames: int
    """How many more of the frames that were handed in, oldest first, are now accounted for."""


class Watcher:
    """One camera or frame sequence."""

    def __init__(self, settings: Settings) -> None:
        self._views = RecentViews()

    def look(self, picture: Picture, ref: str | None = None) -> list[Seen]:
        text = self._views.look(picture, read_text)
        return [Seen([] if text is None else [Sighting(text, picture.at, ref)], 1)]

    def flush(self) -> list[Seen]:
        """Account for every frame. More may follow, and are still compared with these."""
        return []

"""Frames in, sightings out, a batch at a time."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING

from lapel.models.siglip import if_available, picture_vector
from lapel.models.siglip_labels import load_vocabulary
from lapel.settings import Settings
from lapel.types.inputs import ImageVector, Sighting
from lapel_edge.seeing.pictures import Mask, Picture, Pixels, thumbnail

if TYPE_CHECKING:
    from lapel_edge.seeing.dedup import Kept, RecentViews

_BATCH = 20
_LONGEST_WAIT = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class SightingBatch:
    """The sightings from some frames; perhaps none."""

    sightings: list[Sighting]
    frames: int
    """How many more of the frames that were handed in, oldest first, are now accounted for."""


@dataclass(frozen=True, slots=True)
class _Start:
    frame: int
    at: datetime


class FrameWatcher:
    """Makes sightings of one camera or frame sequence. Each `look` analyses one frame at most."""

    def __init__(self, settings: Settings) -> None:
        self._model = settings.image_model
        self._sightings: list[Sighting] = []
        self._frames = 0
        self._batch: _Start | None = None
        """The oldest frame that is not accounted for."""
        self._run: _Start | None = None
        """The first frame of the view that may yet get a sharper one."""

    @cached_property
    def _views(self) -> "RecentViews":
        from lapel_edge.seeing.dedup import RecentViews  # it loads OpenCV

        return RecentViews(_read)

    def look(self, picture: Picture, ref: str | None = None) -> list[SightingBatch]:
        opens, ended = self._views.look(picture, ref)
        self._describe(ended)
        here = _Start(self._frames, picture.at)
        self._frames += 1
        self._batch = self._batch or here
        self._run = here if opens else self._run
        if len(self._sightings) < _BATCH and abs(here.at - self._batch.at) < _LONGEST_WAIT:
            return []
        if self._run and abs(here.at - self._run.at) < _LONGEST_WAIT:
            return self._account(self._run)
        return self.flush()

    def flush(self) -> list[SightingBatch]:
        """Account for every frame. More may follow, and are still compared with these."""
        if self._frames:
            self._describe(self._views.close())
        self._run = None
        return self._account(None)

    def _account(self, until: _Start | None) -> list[SightingBatch]:
        if self._batch is None:
            return []
        seen = SightingBatch(
            self._sightings, (until.frame if until else self._frames) - self._batch.frame
        )
        self._sightings, self._batch = [], until
        return [seen]

    def _describe(self, kept: "Kept | None") -> None:
        if kept is None:
            return
        pixels, model = kept.picture.pixels, self._model
        image = thumbnail(pixels, kept.text)
        plain = Sighting(kept.text, kept.picture.at, kept.ref, thumbnail=image)
        labelled = if_available(model, partial(_labelled, plain, model, pixels)) if model else None
        self._sightings.append(labelled or plain)


def _read(pixels: Pixels, where: Mask | None) -> str:
    from lapel_edge.seeing.ocr import read_codes, read_text

    codes = (f"QR code: {each}" for each in read_codes(pixels))
    return "\n".join(filter(None, [read_text(pixels, where), *codes]))


def _labelled(sighting: Sighting, model: str, pixels: Pixels) -> Sighting:
    vector = picture_vector(model, pixels)
    labels = load_vocabulary(model).labels(vector)
    return replace(sighting, labels=labels, vector=ImageVector(model, vector))

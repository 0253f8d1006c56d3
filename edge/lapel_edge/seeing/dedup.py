"""Decides which frames are worth keeping: the sharpest of each run that shows something new."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lapel_edge.seeing.pictures import Mask, Picture, Pixels
from lapel_edge.seeing.similarity import Likeness, ViewSignature

_REMEMBERED = 4
_FORGOTTEN_AFTER = 300.0
"""Seconds. Coming back to a place later is a new sighting; glancing back at it is not."""
_SHARPER = 1.01
_FAR_SHARPER = 1.15

Read = Callable[[Pixels, Mask | None], str]


@dataclass(frozen=True, slots=True)
class Kept:
    picture: Picture
    ref: str | None
    text: str


@dataclass(slots=True, eq=False)
class _Run:
    """The frames of one view."""

    view: ViewSignature
    last_seen: float
    best: tuple[Picture, str | None] | None
    """The sharpest frame so far, and its ref. None once it has been handed on."""
    text: str | None = None
    altered: ViewSignature | None = None
    """Its last changed look, so that a lasting change is examined only once."""


class RecentViews:
    """The last few views of one camera or frame sequence. It holds one whole frame at most."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._runs: list[_Run] = []
        self._previous: tuple[ViewSignature, _Run | None] | None = None
        self._open: _Run | None = None

    def look(self, picture: Picture, ref: str | None = None) -> tuple[bool, Kept | None]:
        """Whether the frame starts a new run, and if so the best frame of the run before it."""
        now, view = picture.at.timestamp(), ViewSignature(picture.pixels)
        # The newest stays whatever its age: a camera that never looked away saw nothing new.
        self._runs[1:] = [r for r in self._runs[1:] if abs(now - r.last_seen) < _FORGOTTEN_AFTER]
        if self._previous and view.is_still(self._previous[0]):
            self._seen_again(self._previous[1], now)
        elif not view.clarity.usable:
            self._previous = view, None
        elif run := self._repeated(view, picture, ref):
            self._previous = view, run
            self._seen_again(run, now)
        else:
            ended = self.close()
            self._open = _Run(view, now, (picture, ref))
            self._previous = view, self._open
            self._seen_again(self._open, now)
            return True, ended
        return False, None

    def close(self) -> Kept | None:
        """End the open run, and give its best frame. What repeats it later is still dropped."""
        run = self._open
        if run is None or run.best is None:
            return None
        kept = Kept(*run.best, self._text_of(run))
        run.best = self._open = None
        return kept

    def _repeated(self, view: ViewSignature, picture: Picture, ref: str | None) -> _Run | None:
        """The recent run whose view this frame repeats, if any."""
        closest: tuple[_Run, Mask] | None = None
        for run in self._runs:
            comparison = view.compare(run.view)
            if comparison.likeness is Likeness.SAME:
                _keep_if_sharper(run, view, (picture, ref), _SHARPER)
                return run
            if (changed := comparison.changed) is not None:
                if run.altered and view.compare(run.altered).likeness is Likeness.SAME:
                    return run
                if closest is None or changed.sum() < closest[1].sum():
                    closest = run, changed
        if closest is None:
            return None
        # Pixels cannot tell a new line on a slide from a shifted shadow. The words can.
        run, changed = closest
        lines = map(_words, self._read(picture.pixels, changed).splitlines())
        if any(line.strip() and line not in _words(self._text_of(run)) for line in lines):
            return None
        run.altered = view
        _keep_if_sharper(run, view, (picture, ref), _FAR_SHARPER)
        return run

    def _text_of(self, run: _Run) -> str:
        if run.text is None and run.best:
            run.text = self._read(run.best[0].pixels, None)
        return run.text or ""

    def _seen_again(self, run: _Run | None, now: float) -> None:
        if run:
            run.last_seen = now
            self._runs = [run, *(other for other in self._runs if other is not run)][:_REMEMBERED]


def _keep_if_sharper(
    run: _Run, view: ViewSignature, frame: tuple[Picture, str | None], margin: float
) -> None:
    """Make the frame the run's best, if it is sharper by the factor `margin`."""
    if run.best and view.clarity.sharpness > margin * run.view.clarity.sharpness:
        run.view, run.best, run.text = view, frame, None


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])

"""Decides which frames are worth keeping, and reads those."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lapel_edge.seeing.likeness import Likeness, View
from lapel_edge.seeing.pictures import Picture, Pixels

_REMEMBERED = 4
_FORGOTTEN_AFTER = 300.0
"""Seconds. Coming back to a place later is a new sighting; glancing back at it is not."""


@dataclass(slots=True)
class _Kept:
    view: View
    words: frozenset[str]
    last_seen: float


class RecentViews:
    """The last few views of one camera or frame sequence, newest first."""

    def __init__(self) -> None:
        self._kept: list[_Kept] = []

    def look(self, picture: Picture, read: Callable[[Pixels], str]) -> str | None:
        """The text of a frame that shows something new, perhaps empty; None for a repeat."""
        now, view = picture.at.timestamp(), View(picture.pixels)
        # The newest stays whatever its age: a camera that never looked away saw nothing new.
        self._kept[1:] = [k for k in self._kept[1:] if abs(now - k.last_seen) < _FORGOTTEN_AFTER]
        altered = []
        for kept in self._kept:
            likeness = view.likeness(kept.view)
            if likeness is Likeness.SAME:
                self._seen_again(kept, now)
                return None
            if likeness is Likeness.ALTERED:
                altered.append(kept)
        # Pixels cannot tell a new line on a slide from a shifted shadow. The words can.
        text = read(picture.pixels)
        words = frozenset(re.findall(r"\w+", text.casefold()))
        for kept in altered:
            if words <= kept.words:
                self._seen_again(kept, now)
                return None
        self._kept = [_Kept(view, words, now), *self._kept][:_REMEMBERED]
        return text

    def _seen_again(self, kept: _Kept, now: float) -> None:
        kept.last_seen = now
        self._kept = [kept, *(other for other in self._kept if other is not kept)]

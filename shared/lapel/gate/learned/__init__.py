"""A second opinion on English turns, for the wordings and mishearings that no rule foresaw.

`units` shows a few turns as the network sees them, `tagger` is the network, and `opinion` picks
the turns that are worth asking about and makes findings of the answers. `training/` has the rest.
"""

from lapel.gate.learned.opinion import SecondOpinion

__all__ = ["SecondOpinion"]

"""A second opinion on English turns, for the wordings and mishearings that no rule foresaw.

`opinion` picks the turns that are worth asking about, `tagger` is the network, and `spans` makes
findings of its answers. `training/` has the rest.
"""

from lapel.privacy.tagger.opinion import SecondOpinion

__all__ = ["SecondOpinion"]

"""A model's second opinion on English turns, for wordings and mishearings that no rule foresaw.

`opinion` picks the turns that are worth asking about, `network` runs the model, and `spans` makes
findings of its answers. `training/` trains it.
"""

from lapel.privacy.tagger.opinion import SecondOpinion

__all__ = ["SecondOpinion"]

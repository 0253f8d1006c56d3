"""A network that loses things and goes down."""

import random
from dataclasses import dataclass, field

from lapel import InputError


@dataclass(frozen=True, slots=True)
class LossyLink:
    """Times are seconds into the playing, so the same seed fails alike at any speed."""

    loss: float = 0.0
    drop_every: float | None = None
    """How long it stays up between drops."""
    drop_for: float = 5.0
    chance: random.Random = field(default_factory=lambda: random.Random(0))

    def __post_init__(self) -> None:
        if not 0 <= self.loss <= 1:
            raise InputError("The loss is a share from 0 to 1, such as 0.05")
        if not (self.drop_for >= 0 and (self.drop_every is None or self.drop_every > 0)):
            raise InputError("The times of link drops are seconds above 0")

    def is_down(self, offset: float) -> bool:
        every = self.drop_every
        return every is not None and offset % (every + self.drop_for) >= every

    def loses(self) -> bool:
        return self.chance.random() < self.loss

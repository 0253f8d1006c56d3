"""What the costs of one profile mean for a whole day, and which profile suits the board."""

import os
from dataclasses import dataclass, replace

from lapel.settings import Profile, Settings
from lapel_edge.checkup.trial import Costs

HOURS = 16
SPEECH_HOURS = 4
FRAMES = HOURS * 120
NEW_VIEWS = 600
DAY = (
    f"{HOURS} hours with {SPEECH_HOURS} of speech, "
    f"and a frame every 30 s of which {NEW_VIEWS} are new views"
)
SYSTEM_MEGABYTES = 300
"""Left for the system, and for a command beside the service."""

_COMFORTABLE = 0.6  # a board slows down when it is hot, and live speech leaves windows part full


@dataclass(frozen=True, slots=True)
class _Weight:
    """Against the standard profile, from this trial on one machine."""

    speech: float
    speech_megabytes: float


_WEIGHTS = {
    Profile.SMALL: _Weight(0.58, -50),
    Profile.STANDARD: _Weight(1.0, 0),
    Profile.LARGE: _Weight(3.3, 300),
}
_IMAGE_MODEL_FACTOR = 1.9
_IMAGE_MODEL_MEGABYTES = 125


@dataclass(frozen=True, slots=True)
class Outlook:
    profile: Profile
    costs: Costs
    measured: bool
    board_megabytes: float

    @property
    def hours(self) -> float:
        """Of work, for the day."""
        costs = self.costs
        hearing = SPEECH_HOURS * costs.speech_second + (HOURS - SPEECH_HOURS) * costs.quiet_second
        seeing = NEW_VIEWS * costs.new_view + (FRAMES - NEW_VIEWS) * costs.repeated_frame
        return hearing + seeing / 3600

    @property
    def load(self) -> float:
        """Past 1, the day or a conversation comes in faster than it is dealt with."""
        return max(self.hours / HOURS, self.costs.speech_second)

    @property
    def keeps_up(self) -> bool:
        return self.load <= 1

    @property
    def fits(self) -> bool:
        return self.costs.megabytes + SYSTEM_MEGABYTES <= self.board_megabytes


def board_megabytes() -> float:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 10**6


def outlooks(settings: Settings, costs: Costs, megabytes: float) -> list[Outlook]:
    """For each profile, smallest first. All but the one in the settings are estimates."""
    return [
        Outlook(each, _estimated(settings, costs, each), each is settings.profile, megabytes)
        for each in Profile
    ]


def recommended(every: list[Outlook]) -> Outlook:
    """The largest with room to spare, or else the smallest. Of equals, the one that is set."""
    roomy = [each for each in every if each.fits and each.load <= _COMFORTABLE]
    best = roomy[-1] if roomy else every[0]
    return next((each for each in every if each.measured and each.costs == best.costs), best)


def _estimated(settings: Settings, costs: Costs, profile: Profile) -> Costs:
    """A model that the settings name stays the same in every profile."""
    other = settings.model_copy(update={"profile": profile})
    if other.speech_model != settings.speech_model:
        old, new = _WEIGHTS[settings.profile], _WEIGHTS[profile]
        more = new.speech_megabytes - old.speech_megabytes
        costs = replace(
            costs,
            speech_second=costs.speech_second * new.speech / old.speech,
            megabytes=costs.megabytes + more,
        )
    added = bool(other.image_model) - bool(settings.image_model)
    return replace(
        costs,
        new_view=costs.new_view * _IMAGE_MODEL_FACTOR**added,
        megabytes=costs.megabytes + added * _IMAGE_MODEL_MEGABYTES,
    )

"""A scenario: what is said and seen during a day, and what a memory should make of it.

It is a folder with `scenario.toml`, and the sound and pictures that `scripts/make-scenario` makes
from that file.
"""

import tomllib
from datetime import time
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lapel.errors import InputError
from lapel.types.kinds import Kind

DAY = Path(__file__).parent / "scenarios" / "day"


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ScenarioScene(_Table):
    """Lines that the wearer says with pauses between them, photos of one view, or both."""

    name: str = Field(pattern=r"^[a-z0-9-]+$")
    at: time
    say: tuple[str, ...] = ()
    silence: float = 1.0
    """Seconds for which the microphone stays on after the last line."""
    view: Literal["room", "notice"] | None = None
    notice: tuple[str, ...] = ()
    photos: int = 1


class ExpectedChange(_Table):
    """A word of the fact that is retired, and a word of the one that replaces it."""

    outdated: str
    current: str


class ExpectedAnswer(_Table):
    ask: str
    answer_holds: str


class Expectations(_Table):
    """Compare words without regard to case."""

    keywords: dict[Kind, tuple[str, ...]]
    """Each is in the text of a current record of that kind."""
    name: str
    allergen: str
    code: str
    """Digits only. Whisper may write marks between them."""
    change: ExpectedChange
    frames_kept: int
    talk: str = ""
    """The name of a scene in which something is decided, and the wearer takes on a to-do."""
    questions: tuple[ExpectedAnswer, ...]

    @property
    def stays_on_hub(self) -> tuple[str, ...]:
        return (*self.name.split(), self.allergen, self.code)


class PlayScript(_Table):
    """A scenario that is only to be played, and so need not say what should come of it."""

    folder: Path
    voice: str = "en_US-ljspeech-medium"
    scenes: tuple[ScenarioScene, ...]
    expect: Expectations | None = None

    @classmethod
    def load(cls, place: Path = DAY) -> Self:
        """`place` is the file, or the folder that holds it as `scenario.toml`."""
        path = place if place.suffix == ".toml" else place / "scenario.toml"
        try:
            table = tomllib.loads(path.read_text("utf-8"))
            return cls.model_validate({**table, "folder": path.parent})
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            raise InputError(f"{path}: {key}: {problem['msg']}") from None
        except (OSError, ValueError) as error:
            raise InputError(f"{path} cannot be read: {error}") from None

    def sound(self, scene: ScenarioScene) -> Path | None:
        return self.folder / f"{scene.name}.opus" if scene.say else None

    def photos(self, scene: ScenarioScene) -> list[Path]:
        count = scene.photos if scene.view else 0
        return [self.folder / f"{scene.name}-{number}.jpg" for number in range(1, count + 1)]


class Scenario(PlayScript):
    expect: Expectations


class Cast(BaseModel):
    """Who speaks in a scenario, if not the wearer alone: `cast.toml`, beside `scenario.toml`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    folder: Path
    enrolment: tuple[str, ...] = ()
    """What the wearer reads out to be enrolled."""
    others: dict[str, tuple[str, ...]] = {}
    """For each other voice, the lines that it says."""

    @classmethod
    def load(cls, folder: Path = DAY) -> Self:
        path = folder / "cast.toml"
        try:
            table = tomllib.loads(path.read_text("utf-8")) if path.exists() else {}
            return cls.model_validate({**table, "folder": folder})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{path}: {problem['loc'][0]}: {problem['msg']}") from None
        except (OSError, ValueError) as error:
            raise InputError(f"{path} cannot be read: {error}") from None

    @property
    def enrolment_sound(self) -> Path:
        return self.folder / "enrolment.opus"

    def voice_of(self, line: str) -> str | None:
        """None for the wearer's."""
        return next((voice for voice, lines in self.others.items() if line in lines), None)

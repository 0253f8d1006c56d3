"""Who speaks in a scenario, if not the wearer alone: `cast.toml`, beside its `scenario.toml`."""

import tomllib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from lapel.errors import InputError
from lapel_sim.scenario import DAY


class Cast(BaseModel):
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

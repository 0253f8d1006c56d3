"""The hub's folders and its `settings.toml`."""

import os
import tomllib
from datetime import tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import platformdirs
import tomli_w
import tzlocal
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from lapel.errors import SettingsError
from lapel.files import write_private

FILE_NAME = "settings.toml"
ENGLISH_TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"


def default_home() -> Path:
    return Path(os.environ.get("LAPEL_HOME") or platformdirs.user_data_dir("lapel")).expanduser()


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ModelSettings(_Section):
    """Each is a Hugging Face repository or a local folder."""

    speech: str = "openai/whisper-base"
    text: str = ENGLISH_TEXT_MODEL


class Settings(_Section):
    language: str = "en"
    timezone: str | None = None
    sync_unjudged: bool = False
    """Whether turns in a language that the gate cannot judge may sync."""
    models: ModelSettings = ModelSettings()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            if name is not None:
                ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("not a time zone; use a name such as Europe/Lisbon") from None
        return name

    @property
    def zone(self) -> tzinfo:
        """The wearer's time zone: the one that is set, or else the machine's."""
        return ZoneInfo(self.timezone) if self.timezone else tzlocal.get_localzone()

    @classmethod
    def load(cls, home: Path) -> "Settings":
        path = home / FILE_NAME
        try:
            return cls._checked(tomllib.loads(path.read_text("utf-8-sig")), path)
        except FileNotFoundError:
            return cls()
        except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
            raise SettingsError(f"{path} cannot be read: {error}") from None

    def changed(self, changes: dict[str, Any], home: Path) -> "Settings":
        """With dotted keys, such as `models.speech`, set anew. None restores the default."""
        values = self.model_dump(exclude_unset=True)
        for key, value in changes.items():
            *sections, name = key.split(".")
            table = values
            for section in sections:
                table = table.setdefault(section, {})
                if not isinstance(table, dict):
                    raise SettingsError(f"{home / FILE_NAME}: {key}: there is no such setting")
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
        return self._checked(values, home / FILE_NAME)

    def save(self, home: Path) -> None:
        written = self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        write_private(home / FILE_NAME, tomli_w.dumps(written).encode())

    @classmethod
    def _checked(cls, values: dict[str, Any], path: Path) -> "Settings":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(str(part) for part in problem["loc"])
            unknown = problem["type"] == "extra_forbidden"
            message = "there is no such setting" if unknown else problem["msg"]
            raise SettingsError(f"{path}: {key}: {message.removeprefix('Value error, ')}") from None

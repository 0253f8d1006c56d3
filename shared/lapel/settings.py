"""The hub's folders and its `settings.toml`."""

import json
import re
import tomllib
from datetime import time, timedelta, tzinfo
from difflib import get_close_matches
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tomli_w
import tzlocal
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from lapel.errors import SettingsError
from lapel.system.files import default_home as default_home
from lapel.system.files import write_private
from lapel.system.loopback import is_loopback
from lapel.types.kinds import SYNCED_KINDS, Kind

FILE_NAME = "settings.toml"
ENGLISH_TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
IMAGE_MODEL = "google/siglip-base-patch16-224"
_LONGEST_TERM = 60


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Profile(StrEnum):
    """How much the hub's board can do. `lapel doctor --speed` recommends one."""

    SMALL = "small"
    STANDARD = "standard"
    LARGE = "large"


_SPEECH_MODELS = {
    Profile.SMALL: "openai/whisper-tiny",
    Profile.STANDARD: "openai/whisper-base",
    Profile.LARGE: "openai/whisper-small",
}


class HearingSettings(_Section):
    detect_language: bool = False
    """Transcribe each stretch of speech in the language that it is in, rather than `language`."""
    only_wearer: bool = False
    """Keep only speech that is recognised as the wearer's."""
    keep_audio_days: Annotated[int, Field(ge=0, le=3650)] = 0
    """How long the speech behind each turn stays on the hub, to be played. 0 keeps none."""
    vocabulary: tuple[str, ...] = ()
    """Names and terms that Whisper is offered, the most important first."""

    @field_validator("vocabulary", mode="before")
    @classmethod
    def _short_terms(cls, given: object) -> tuple[str, ...]:
        listed = _listed_terms(given) if isinstance(given, str) else given
        if not isinstance(listed, list | tuple) or not all(isinstance(t, str) for t in listed):
            raise ValueError('give names and terms parted by commas, such as "Siobhan, Grafana"')
        terms = [" ".join(term.split()) for term in listed if term.strip()]
        if any(len(term) > _LONGEST_TERM for term in terms):
            raise ValueError(f"a term has at most {_LONGEST_TERM} characters; commas part several")
        if any(re.search(r"<\||[\x00-\x1f\x7f\ud800-\udfff]", term) for term in terms):
            raise ValueError("a term may hold no control character, and no <|")
        return tuple(dict.fromkeys(terms))


def _listed_terms(text: str) -> object:
    """`lapel config set` hands in one string, which may be a list as `show` prints it."""
    if not text.lstrip().startswith("["):
        return re.split(r"[,，、\n]", text)
    try:
        return json.loads(text)
    except ValueError:
        return None


class CaptureSettings(_Section):
    quiet_hours: str | None = None
    """Muted each day in the wearer's time zone, such as "22:30-07:00"; commas part several."""
    spool_megabytes: Annotated[int, Field(ge=1)] = 4000
    """Capture pauses once this much is waiting. An hour of audio takes 115."""

    @field_validator("quiet_hours")
    @classmethod
    def _readable_hours(cls, hours: str | None) -> str | None:
        _daily_ranges(hours)
        return hours

    @property
    def spool_bytes(self) -> int:
        return self.spool_megabytes * 1_000_000

    @property
    def quiet(self) -> list[tuple[time, time]]:
        return _daily_ranges(self.quiet_hours)


def _daily_ranges(hours: str | None) -> list[tuple[time, time]]:
    ranges = []
    for each in hours.split(",") if hours else ():
        try:
            start, end = (time.fromisoformat(part.strip().zfill(5)) for part in each.split("-"))
        except ValueError:
            raise ValueError("write the hours as 22:30-07:00") from None
        if start == end or start.tzinfo or end.tzinfo:
            raise ValueError("give two different local times, such as 22:30-07:00")
        ranges.append((start, end))
    return ranges


class SyncSettings(_Section):
    kinds: tuple[Kind, ...] = SYNCED_KINDS
    thumbnails: bool = False

    @field_validator("kinds", mode="before")
    @classmethod
    def _kinds_that_can_sync(cls, given: object) -> tuple[Kind, ...]:
        """`lapel config set` hands in one string, which may be a list as `show` prints it."""
        names = re.findall(r"[^\s,\[\]\"']+", given.lower()) if isinstance(given, str) else given
        if names in (["all"], ["none"]):
            return SYNCED_KINDS if names == ["all"] else ()
        if not isinstance(names, list | tuple) or any(name not in SYNCED_KINDS for name in names):
            raise ValueError(
                f"give some of {','.join(SYNCED_KINDS)}, or all, or none; no other kind can sync"
            )
        return tuple(kind for kind in SYNCED_KINDS if kind in names)

    @property
    def sends_thumbnails(self) -> bool:
        """A thumbnail travels with its sighting."""
        return self.thumbnails and Kind.EPISODIC in self.kinds


class BackupSettings(_Section):
    to: str | None = None
    """The folder, on another disk, that `lapel run` writes backups to."""
    every_hours: Annotated[float, Field(ge=0.01, le=24 * 366)] = 24
    """The time between scheduled backups."""
    keep: Annotated[int, Field(ge=1)] = 7
    """How many of this hub's backups stay in that folder."""

    @field_validator("to")
    @classmethod
    def _whole_path(cls, to: str | None) -> str | None:
        if to is not None and not (to.startswith(("/", "~/")) and to.isprintable()):
            raise ValueError("give the folder's whole path, such as /mnt/usb/lapel")
        return to

    @property
    def interval(self) -> timedelta:
        return timedelta(hours=self.every_hours)


class ModelSettings(_Section):
    """Each is a Hugging Face repository or a local folder."""

    speech: str | None = None
    """By default, the profile's."""
    image: str | None = None
    """By default, the profile's. "none" switches image vectors off."""
    text: str | None = None
    """By default, the one that suits the language."""
    voice: str | None = None
    """An ONNX voice model in WeSpeaker's form. By default, the GE2E encoder."""


class LlmSettings(_Section):
    """An OpenAI-compatible endpoint. With no `url`, the local reasoner works alone."""

    url: str | None = None
    model: str = "default"
    timeout: Annotated[float, Field(gt=0, le=3600)] = 60
    max_tokens: Annotated[int, Field(gt=0)] = 2000
    trusted: bool = False
    """The endpoint is the wearer's own, and passes nothing on. A proxy on loopback does."""
    share_private: bool = False
    """Show private records to a remote endpoint too."""

    @field_validator("url")
    @classmethod
    def _usable_url(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("use an address such as http://127.0.0.1:8080/v1")
            if parts.username or parts.query:
                raise ValueError("this file is not encrypted, so put the key in llm.api_key")
        return url

    @property
    def on_loopback(self) -> bool:
        return is_loopback(urlsplit(self.url or "").hostname or "")

    @property
    def is_forwarded(self) -> bool:
        """Ollama runs a model of such a name in its own cloud, whoever owns the endpoint."""
        return self.model.lower().endswith((":cloud", "-cloud"))

    @property
    def remote(self) -> bool:
        return self.is_forwarded or not (self.on_loopback or self.trusted)

    @property
    def may_read_private(self) -> bool:
        return (self.trusted and not self.is_forwarded) or self.share_private


class Settings(_Section):
    language: Annotated[str, Field(pattern=r"^[a-z]{2,3}$")] = "en"
    timezone: str | None = None
    sync_unjudged: bool = False
    """Whether turns in a language that the gate cannot judge may sync."""
    profile: Profile = Profile.STANDARD
    hearing: HearingSettings = HearingSettings()
    capture: CaptureSettings = CaptureSettings()
    sync: SyncSettings = SyncSettings()
    backup: BackupSettings = BackupSettings()
    models: ModelSettings = ModelSettings()
    llm: LlmSettings = LlmSettings()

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

    @property
    def speech_model(self) -> str:
        return self.models.speech or _SPEECH_MODELS[self.profile]

    @property
    def image_model(self) -> str | None:
        if self.models.image:
            return None if self.models.image == "none" else self.models.image
        return None if self.profile is Profile.SMALL else IMAGE_MODEL

    @classmethod
    def names(cls) -> list[str]:
        """Each setting's dotted name."""
        return list(cls().flat())

    def flat(self) -> dict[str, Any]:
        """The JSON values, by their dotted names."""
        flat: dict[str, Any] = {}
        for name, value in self.model_dump(mode="json").items():
            inner = value.items() if isinstance(value, dict) else None
            flat |= {name: value} if inner is None else {f"{name}.{k}": v for k, v in inner}
        return flat

    @classmethod
    def load(cls, home: Path) -> "Settings":
        return cls._checked(_read(home / FILE_NAME), home / FILE_NAME)

    @classmethod
    def load_changed(cls, changes: dict[str, Any], home: Path) -> "Settings":
        """Like `changed`, of the file. It is checked only afterwards, so a change can mend it."""
        return cls._merged(_read(home / FILE_NAME), changes, home / FILE_NAME)

    def changed(self, changes: dict[str, Any], home: Path) -> "Settings":
        """With dotted keys, such as `models.speech`, set anew. None restores the default."""
        return self._merged(self.model_dump(exclude_unset=True), changes, home / FILE_NAME)

    def save(self, home: Path) -> None:
        written = self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        try:
            write_private(home / FILE_NAME, tomli_w.dumps(written).encode())
        except OSError as error:
            problem = f"Cannot write {home / FILE_NAME}: {error.strerror}"
            raise SettingsError(f"{problem}. The settings are as they were") from None

    @classmethod
    def _merged(cls, values: dict[str, Any], changes: dict[str, Any], path: Path) -> "Settings":
        for key, value in changes.items():
            *sections, name = key.split(".")
            table = values
            for section in sections:
                table = table.setdefault(section, {})
                if not isinstance(table, dict):
                    raise cls._unknown(key, path)
            if value is not None:
                table[name] = value
            elif table.pop(name, None) is None and key not in (*cls.names(), *cls.model_fields):
                raise cls._unknown(key, path)
        return cls._checked(values, path)

    @classmethod
    def _checked(cls, values: dict[str, Any], path: Path) -> "Settings":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(str(part) for part in problem["loc"])
            if problem["type"] == "extra_forbidden":
                raise cls._unknown(key, path) from None
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "model_type":
                message = f"this is a section: write its settings under [{key}]"
            raise SettingsError(f"{path}: {key}: {message}") from None

    @classmethod
    def _unknown(cls, key: str, path: Path) -> SettingsError:
        near = get_close_matches(key, [*cls.names(), *cls.model_fields], 1)
        advice = f"; {near[0]} is the nearest" if near else ""
        return SettingsError(f"{path}: {key}: there is no such setting{advice}")


def _read(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
        return tomllib.loads(text)
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"{path} cannot be read: {error}") from None
    except tomllib.TOMLDecodeError as error:
        # Only the key is quoted from the line: its value may be a secret that was misplaced.
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
        key = re.match(r"\s*([\w.]+)\s*=", line)
        raise SettingsError(
            f"{path}{f': {key[1]}' if key else ''} cannot be read: {error}"
        ) from None

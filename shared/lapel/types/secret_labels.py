"""What the detector reads and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from lapel.types.inputs import Origin
from lapel.types.kinds import Sensitivity


class Label(StrEnum):
    """What kind of secret a value is. The list is fixed, so that a label can leak nothing."""

    PASSWORD = "password"
    PASSPHRASE = "passphrase"
    WIFI_PASSWORD = "wifi password"
    RECOVERY_PHRASE = "recovery phrase"
    PIN = "PIN"
    DOOR_CODE = "door code"
    ALARM_CODE = "alarm code"
    SAFE_CODE = "safe code"
    LOCK_CODE = "lock code"
    ONE_TIME_CODE = "one-time code"
    CODE = "code"
    CARD_NUMBER = "card number"
    CARD_SECURITY_CODE = "card security code"
    BANK_ACCOUNT = "bank account"
    PASSPORT_NUMBER = "passport number"
    ID_NUMBER = "ID number"
    API_KEY = "API key"
    PRIVATE_KEY = "private key"
    PHONE_NUMBER = "phone number"
    ADDRESS = "address"
    NUMBER = "number"
    """A long run of digits that nothing explains."""

    @property
    def sensitivity(self) -> Sensitivity:
        if self in (Label.PHONE_NUMBER, Label.ADDRESS):
            return Sensitivity.LOW
        if self in (Label.WIFI_PASSWORD, Label.LOCK_CODE, Label.NUMBER):
            return Sensitivity.MEDIUM
        return Sensitivity.HIGH

    @property
    def placeholder(self) -> str:
        """What stands in a text where the value was."""
        return f"[vault: {self.value}]"


@dataclass(frozen=True, slots=True)
class Line:
    """A turn of a conversation, a passage of a document, or all the text of one frame."""

    text: str
    speaker: str
    origin: Origin


@dataclass(frozen=True, slots=True)
class Finding:
    """A secret at `lines[line].text[start:end]`."""

    line: int
    start: int
    end: int
    label: Label
    value: str
    """What the vault keeps: typed values verbatim, spoken ones as their characters."""
    continues: bool = False
    """This is the next part of the secret that was found, or masked, just before it."""
    tentative: bool = field(default=False, compare=False)
    """The rules only suspect it. If the tagger reads the line, the tagger decides."""


@dataclass(frozen=True, slots=True)
class RecentSecret:
    """A secret that was given a moment ago."""

    label: Label
    value: str = field(repr=False)


Known = Callable[[str], Label | None]
"""Gives the label of the vault entry whose `canonical` form this is, if there is one."""


@dataclass(frozen=True, slots=True)
class Background:
    """What the detector is told besides the lines."""

    known: Known | None = None
    recent: Sequence[RecentSecret] = ()
    """The secrets that were taken out of the stored lines."""
    is_dismissed: Callable[[Finding], bool] = lambda finding: False
    """The user has said that this is no secret."""
    is_common: Callable[[str], bool] = lambda word: False
    """The word is so frequent that it says nothing of a password which is made of it."""

"""What a hub and its cloud exchange over HTTP about hosted packs. Each request has a `Proof`."""

import hashlib
from typing import Annotated

from pydantic import Field, ValidationError

from lapel.errors import InputError
from lapel.packs.format import MAX_FILE_BYTES, Edition, PackKeys, verified
from lapel.sync.base import Count, Id, Message
from lapel.sync.pairing import Proof
from lapel.types.packs import Name

HOST_PATH = "/packs/hub/host"
WITHDRAW_PATH = "/packs/hub/withdraw"
FETCH_PATH = "/packs/hub/fetch"
PUBLISHED_PATH = "/packs/hub/published"
MAX_BODY = MAX_FILE_BYTES * 4 // 3 + 10_000
"""A file in base64, with the rest of its message."""
LIST_PUBLISHED = "list published packs"
CANNOT_RECALL = "Withdrawing stops new copies. It cannot recall a copy that someone has."

_NOTICE = "lapel-pack-notice"

PackId = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class Notice(Edition):
    """All that the cloud can read of a pack. Its maker signs it."""

    sha256: Id
    title: Name | None = None
    maker: Name | None = None
    """These two are given only if the pack is to be in the cloud's list."""

    def signed_by(self, keys: PackKeys) -> str:
        return keys.sign(_NOTICE, self.encode()).decode()


class HostRequest(Proof):
    notice: Annotated[str, Field(max_length=3000, pattern="^[!-~]+$")]
    file: Annotated[bytes, Field(repr=False)]

    def checked_notice(self) -> tuple[str, Notice]:
        """With its signer."""
        signer, payload = verified(_NOTICE, self.notice.encode())
        try:
            notice = Notice.model_validate_json(payload)
        except ValidationError:
            raise InputError("The notice with this pack cannot be read") from None
        if notice.sha256 != hashlib.sha256(self.file).hexdigest():
            raise InputError("The pack was damaged on its way to the cloud: try again")
        return signer, notice


class PackRequest(Proof):
    id: PackId
    serial: Count
    """That of the latest edition that the hub has."""


class Listing(Message):
    id: PackId
    signer: Id
    edition: Count
    size: Count
    title: Name | None = None
    maker: Name | None = None


class Published(Message):
    packs: list[Listing] = Field(default_factory=list)


def hosting(notice: str) -> str:
    """The purpose of a `Proof`, as are the next two."""
    return f"host pack {notice}"


def withdrawing(id: str, serial: int) -> str:
    return f"withdraw pack {id} {serial}"


def fetching(id: str) -> str:
    return f"fetch pack {id}"

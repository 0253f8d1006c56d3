"""What a cloud's backup holds, and what the cloud keeps in order to make one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from lapel.settings import FILE_NAME
from lapel.store.database import Database
from lapel.store.keys import KEY_BYTES
from lapel.types.records import new_id
from lapel_cloud.storage.folder import STORE_NAME

MANIFEST_NAME = "manifest.json"
ACCOUNTS_NAME = "accounts"

_NAMES = re.compile(
    "|".join([*map(re.escape, (STORE_NAME, FILE_NAME)), rf"{ACCOUNTS_NAME}/[0-9a-f]+\.db"])
)
_RECOVERY_KEY = "recovery_key"
_SERIES = "backup_series"
_UPSERT = "INSERT INTO meta (key, value) VALUES (?, ?) ON CONFLICT (key) DO"

Stream = tuple[str, Iterator[bytes]]
"""A file's name in the cloud's folder, and its pieces."""


class CloudManifest(BaseModel):
    """The first file in a backup."""

    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    format: Literal[1]
    at: AwareDatetime
    directory_key: Annotated[bytes, Field(min_length=KEY_BYTES, max_length=KEY_BYTES, repr=False)]
    """Opens the directory's file, which holds the keys of the replicas."""


@dataclass(frozen=True, slots=True)
class Recipient:
    public: bytes
    """The half of the recovery key that writes a backup, and cannot read one."""
    series: str
    """Keeps this cloud's backups apart from another's in the same folder."""


def replica_name(account: str) -> str:
    return f"{ACCOUNTS_NAME}/{account}.db"


def is_cloud_file(name: str) -> bool:
    return bool(_NAMES.fullmatch(name))


def recipient_of(directory: Database) -> Recipient | None:
    sql = "SELECT key, value FROM meta WHERE key IN (?, ?)"
    stored: dict[str, str] = dict(directory.rows(sql, _RECOVERY_KEY, _SERIES))
    return Recipient(bytes.fromhex(stored[_RECOVERY_KEY]), stored[_SERIES]) if stored else None


def keep_recovery_key(directory: Database, public: bytes) -> None:
    with directory.transaction():
        directory.run(f"{_UPSERT} UPDATE SET value = excluded.value", _RECOVERY_KEY, public.hex())
        directory.run(f"{_UPSERT} NOTHING", _SERIES, new_id()[:8])

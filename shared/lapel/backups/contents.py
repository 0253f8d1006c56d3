"""The streams in a hub's backup."""

from pydantic import AwareDatetime, BaseModel, ConfigDict

MANIFEST = "manifest.json"
SETTINGS = "settings.toml"
STORE = "memory.db"


class Manifest(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    at: AwareDatetime
    keys: bytes
    """As in a key file with no passphrase."""
    had_passphrase: bool

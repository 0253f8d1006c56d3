"""The hub's link to the cloud: pairing over HTTP, and sync over MQTT."""

from lapel.sync import Pairing
from lapel_edge.uplink.sync_run import (
    HeldBackError,
    SyncReport,
    follow_settings,
    held_back,
    lag,
    pair,
    pairing,
    pending,
    preview,
    sync,
)

__all__ = [
    "HeldBackError",
    "Pairing",
    "SyncReport",
    "follow_settings",
    "held_back",
    "lag",
    "pair",
    "pairing",
    "pending",
    "preview",
    "sync",
]

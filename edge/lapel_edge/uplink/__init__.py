"""The hub's link to the cloud: pairing over HTTP, and sync over MQTT."""

from lapel.sync import Pairing
from lapel_edge.uplink.identity import LinkState, link_state, pair, pairing, unpair
from lapel_edge.uplink.sync_run import (
    HeldBackError,
    SyncReport,
    follow_settings,
    held_back,
    lag,
    pending,
    preview,
    sync,
)

__all__ = [
    "HeldBackError",
    "LinkState",
    "Pairing",
    "SyncReport",
    "follow_settings",
    "held_back",
    "lag",
    "link_state",
    "pair",
    "pairing",
    "pending",
    "preview",
    "sync",
    "unpair",
]

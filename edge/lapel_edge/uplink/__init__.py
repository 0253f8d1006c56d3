"""The hub's link to the cloud: pairing over HTTP, and sync over MQTT."""

from lapel.sync import Pairing
from lapel_edge.uplink.application import pair
from lapel_edge.uplink.commands import SyncReport, lag, pairing, pending, preview, sync

__all__ = ["Pairing", "SyncReport", "lag", "pair", "pairing", "pending", "preview", "sync"]

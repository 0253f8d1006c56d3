"""The hub's link to the cloud: pairing over HTTP, and sync over MQTT."""

from lapel.sync import Pairing
from lapel_edge.uplink.commands import SyncReport, lag, pair, pairing, pending, sync

__all__ = ["Pairing", "SyncReport", "lag", "pair", "pairing", "pending", "sync"]

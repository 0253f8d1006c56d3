"""Sync between a hub and the cloud, as bytes in and bytes out. Nothing here opens a socket."""

from lapel.store.outbox import WORDS_OF
from lapel.sync.cloud import CloudSide
from lapel.sync.envelope import (
    FORMAT,
    MAX_SEALED_BYTES,
    BatchError,
    Channel,
    Direction,
    FormatError,
    Stamp,
)
from lapel.sync.hub import HubSide, adopt, choose
from lapel.sync.messages import Blank, Erase, Put, SyncReply, SyncRequest, Withdraw
from lapel.sync.outbox import Outbox
from lapel.sync.pairing import PAIR_PATH, Grant, Pairing, PairingRequest
from lapel.sync.summary import what_leaves

__all__ = [
    "FORMAT",
    "MAX_SEALED_BYTES",
    "PAIR_PATH",
    "WORDS_OF",
    "BatchError",
    "Blank",
    "Channel",
    "CloudSide",
    "Direction",
    "Erase",
    "FormatError",
    "Grant",
    "HubSide",
    "Outbox",
    "Pairing",
    "PairingRequest",
    "Put",
    "Stamp",
    "SyncReply",
    "SyncRequest",
    "Withdraw",
    "adopt",
    "choose",
    "what_leaves",
]

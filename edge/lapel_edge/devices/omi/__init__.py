"""Omi pendants, omiGlass and OpenGlass, over Bluetooth LE."""

from lapel_edge.devices.omi.device import Omi

__all__ = ["Omi"]

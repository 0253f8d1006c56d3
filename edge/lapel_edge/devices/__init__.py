"""Sources of audio and frames: each is a `Device`, named by a `lapel.devices` entry point."""

from lapel_edge.devices.interface import Device, DeviceError, Feed, Found

__all__ = ["Device", "DeviceError", "Feed", "Found"]

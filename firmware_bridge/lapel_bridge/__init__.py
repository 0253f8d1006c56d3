"""Device bytes in; timed audio and frames out. Nothing here does I/O or reads a clock."""

from lapel_bridge.codecs import Codec
from lapel_bridge.events import SAMPLE_RATE, Audio, Event, Frame
from lapel_bridge.gatt import AUDIO_UUID, CODEC_UUID, PHOTO_UUID
from lapel_bridge.omi import OmiLink

__all__ = [
    "AUDIO_UUID",
    "CODEC_UUID",
    "PHOTO_UUID",
    "SAMPLE_RATE",
    "Audio",
    "Codec",
    "Event",
    "Frame",
    "OmiLink",
]

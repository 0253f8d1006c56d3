"""One connection to an Omi pendant, omiGlass or OpenGlass."""

from datetime import datetime

from lapel_bridge.audio import AudioStream
from lapel_bridge.codecs import Codec
from lapel_bridge.events import Event
from lapel_bridge.gatt import AUDIO_UUID, PHOTO_UUID
from lapel_bridge.photos import PhotoStream


class OmiLink:
    """Notifications in, events out. Make a new one for each connection: counters do not carry over.

    `codec` is the byte read from `CODEC_UUID`; one that is not known raises `ValueError`.
    """

    def __init__(self, codec: int) -> None:
        self.audio = AudioStream(Codec(codec))
        self.photos = PhotoStream()

    def receive(self, characteristic: str, data: bytes, at: datetime) -> list[Event]:
        """Take a notification that arrived at `at`. Other characteristics are ignored."""
        event: Event | None = None
        if characteristic.lower() == AUDIO_UUID:
            event = self.audio.feed(bytes(data), at)
        elif characteristic.lower() == PHOTO_UUID:
            event = self.photos.feed(bytes(data), at)
        return [event] if event else []

    def close(self) -> list[Event]:
        """The connection ended: give the audio that was waiting for a next frame."""
        last = self.audio.flush()
        return [last] if last else []

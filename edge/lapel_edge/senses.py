"""The models that hear and read. Each loads when first needed, once for the process."""

from dataclasses import dataclass

from lapel.settings import Settings
from lapel_edge.hearing.transcriber import Transcriber, load_transcriber
from lapel_edge.seeing.ocr import read_text
from lapel_edge.seeing.pictures import Pixels


@dataclass(frozen=True, slots=True)
class Senses:
    settings: Settings

    def transcriber(self) -> Transcriber:
        """Whisper, which the first call downloads and converts if need be."""
        return load_transcriber(self.settings.models.speech, self.settings.language)

    def read(self, pixels: Pixels) -> str:
        return read_text(pixels)

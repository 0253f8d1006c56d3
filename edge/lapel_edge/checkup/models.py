"""The models that a hub's settings call for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lapel.gate.learned.tagger import BASE_MODEL, load_tagger
from lapel.models import siglip, voice
from lapel.models.embedder import load_embedder
from lapel.models.reader import READER_MODEL, load_reader
from lapel.models.reranker import RERANKER_MODEL, load_reranker
from lapel.models.residency import unload_idle
from lapel.models.whisper import whisper_folder
from lapel.reasoning.local import model_for
from lapel.settings import Settings

_VOICE_MODEL = "resemblyzer-0.1.4"
_TEXT = "A sample."


@dataclass(frozen=True, slots=True)
class Model:
    role: str
    name: str
    prepare: Callable[[], object]

    def fetch(self) -> None:
        """Download and convert it, unless that is done, and leave nothing in memory."""
        self.prepare()
        unload_idle(0)


def text_models(settings: Settings) -> list[str]:
    """The reasoner keeps its own when the settings name another for search."""
    own = model_for(settings.language)
    return list(dict.fromkeys([own, settings.models.text or own]))


def models_for(settings: Settings) -> list[Model]:
    speech, image = settings.speech_model, settings.image_model
    return [
        Model("speech", speech, partial(whisper_folder, speech)),
        Model("voices", _VOICE_MODEL, voice.load_voice_encoder),
        *(Model("text", n, partial(load_embedder(n).embed, _TEXT)) for n in text_models(settings)),
        Model("secrets", BASE_MODEL, partial(load_tagger().tag, (), _TEXT, (), heard=False)),
        Model("reranker", RERANKER_MODEL, partial(load_reranker().score, _TEXT, _TEXT)),
        Model("reader", READER_MODEL, partial(load_reader().read, _TEXT, _TEXT)),
        *([Model("pictures", image, partial(siglip.prepare, image))] if image else []),
    ]

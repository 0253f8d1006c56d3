"""The models that a hub's settings call for, whether they are here, and fetching the rest."""

import base64
import hashlib
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from importlib.metadata import PackagePath, distribution
from pathlib import Path

from lapel.errors import ModelError
from lapel.models import cache, siglip
from lapel.models.embedder import load_embedder
from lapel.models.reader import load_reader
from lapel.models.reranker import RERANKER_MODEL, load_reranker
from lapel.models.residency import unload_idle
from lapel.models.segmentation import SEGMENTATION_MODEL, load_segmentation
from lapel.models.t5 import T5_MODEL
from lapel.models.whisper import whisper_folder
from lapel.models.writer import load_writer
from lapel.privacy.tagger.network import BASE_MODEL, load_tagger
from lapel.reasoning.local import model_for
from lapel.reasoning.talk.reader import uses_writer
from lapel.settings import Settings
from lapel_edge.voices.prints import encoder_for

_VOICE_MODEL = "resemblyzer-0.1.4"
_TEXT = "A sample."


_PACKAGED = {"voice activity": "faster-whisper", "OCR": "rapidocr"}
"""The models that come inside a package, by role."""


@dataclass(frozen=True, slots=True)
class NeededModel:
    role: str
    name: str
    prepare: Callable[[], object]

    def fetch(self) -> None:
        """Download and convert it, unless that is done, and leave nothing in memory."""
        self.prepare()
        unload_idle(0)


class ModelState(StrEnum):
    PRESENT = "present"
    """Its weights are here, and were not read."""
    READY = "ready"
    """Its checksums are right, and it needs no download."""
    MISSING = "missing"
    DAMAGED = "damaged"


@dataclass(frozen=True, slots=True)
class ModelStatus:
    """Whether one model is on this machine, and its size."""

    role: str
    name: str
    state: ModelState
    bytes: int
    detail: str = ""

    @property
    def ok(self) -> bool:
        return self.state in (ModelState.PRESENT, ModelState.READY)


def text_models(settings: Settings) -> list[str]:
    """The text models needed: the reasoner's, and another if the settings name one for search."""
    own = model_for(settings.language)
    return list(dict.fromkeys([own, settings.models.text or own]))


def models_for(settings: Settings) -> list[NeededModel]:
    speech, image, voice = settings.speech_model, settings.image_model, settings.models.voice
    return [
        NeededModel("speech", speech, partial(whisper_folder, speech)),
        NeededModel("voices", voice or _VOICE_MODEL, partial(encoder_for, voice)),
        NeededModel("speakers", SEGMENTATION_MODEL, load_segmentation),
        *(
            NeededModel("text", n, partial(load_embedder(n).embed, _TEXT))
            for n in text_models(settings)
        ),
        NeededModel("secrets", BASE_MODEL, partial(load_tagger().tag, (), _TEXT, (), heard=False)),
        NeededModel("reranker", RERANKER_MODEL, partial(load_reranker().score, _TEXT, _TEXT)),
        NeededModel("reader", T5_MODEL, load_reader),
        *([NeededModel("writer", T5_MODEL, load_writer)] if uses_writer(settings) else []),
        *([NeededModel("pictures", image, partial(siglip.prepare, image))] if image else []),
    ]


def status_of(model: NeededModel) -> ModelStatus:
    """The model's status by whether its files exist, without reading them."""
    return _status(
        model, ModelState.PRESENT if cache.is_present(model.name) else ModelState.MISSING
    )


def verify(model: NeededModel) -> ModelStatus:
    """The model's status by its checksums and a trial run. It uses no network."""
    if damaged := cache.damage_in(model.name):
        return _status(
            model, ModelState.DAMAGED, f"{damaged[0]} is damaged: run `lapel models fetch`"
        )
    if not cache.is_present(model.name):
        return _status(model, ModelState.MISSING, "Run `lapel models fetch`")
    with cache.without_downloads():
        return _prepared(model)


def fetch(model: NeededModel) -> ModelStatus:
    damaged = cache.discard_doubtful(model.name)
    return _prepared(model, "It was damaged, and is mended" if damaged else "")


def drop_originals(fetched: Sequence[ModelStatus]) -> list[ModelStatus]:
    """Delete the downloads that are converted, of models no longer in use too.

    A conversion deletes its own, but earlier releases kept them. Returns the statuses with their
    new sizes.
    """
    for name in cache.downloaded_models() - {each.name for each in fetched if not each.ok}:
        cache.drop_original(name)
    return [replace(each, bytes=cache.size_of(each.name)) for each in fetched]


def packaged(*, thorough: bool) -> list[ModelStatus]:
    return [_in_package(role, package, thorough) for role, package in _PACKAGED.items()]


def _prepared(model: NeededModel, detail: str = "") -> ModelStatus:
    try:
        model.fetch()
    except ModelError as error:
        return _status(model, ModelState.MISSING, str(error))
    return _status(model, ModelState.READY, detail)


def _status(model: NeededModel, state: ModelState, detail: str = "") -> ModelStatus:
    return ModelStatus(model.role, model.name, state, cache.size_of(model.name), detail)


def _in_package(role: str, package: str, thorough: bool) -> ModelStatus:
    installed = distribution(package)
    files = [each for each in installed.files or () if each.suffix == ".onnx"]
    size = sum(each.size or 0 for each in files)
    if files and all(_is_as_installed(each, thorough) for each in files):
        return ModelStatus(
            role, package, ModelState.READY if thorough else ModelState.PRESENT, size
        )
    again = ["install", "--force-reinstall", "--no-deps", f"{package}=={installed.version}"]
    advice = f"Run `{shlex.join([sys.executable, '-m', 'pip', *again])}`"
    return ModelStatus(role, package, ModelState.DAMAGED, size, advice)


def _is_as_installed(file: PackagePath, thorough: bool) -> bool:
    path = Path(str(file.locate()))
    if not (thorough and file.hash and path.is_file()):
        return path.is_file()
    digest = hashlib.new(file.hash.mode, path.read_bytes()).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=") == file.hash.value

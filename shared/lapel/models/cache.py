"""One folder holds every model. Once a model is fetched and converted, it needs no network."""

import glob
import logging
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import platformdirs
from filelock import FileLock

from lapel.errors import ModelError
from lapel.models import checksums
from lapel.models.residency import return_free_memory
from lapel.system.files import sync_folder

_log = logging.getLogger(__name__)

_WEIGHTS = (".onnx", ".bin", ".safetensors")
_ORIGINAL = "model.safetensors"
"""The weights that conversions are made from. No model is run from this file."""
_KEEP = "keep-original"
_offline = ContextVar("offline", default=False)

Converter = Callable[[Path], None]


def cache_folder() -> Path:
    default = platformdirs.user_cache_path("lapel") / "models"
    return Path(os.environ.get("LAPEL_MODELS") or default).expanduser()


def fetch(model: str, name: str) -> Path:
    """The file `name` of a Hugging Face repository or a local folder, downloaded if need be."""
    path = find(model, name)
    if path is None:
        raise ModelError(f"The model {model} has no file {name}")
    return path


def find(model: str, name: str) -> Path | None:
    """Like `fetch`, but None if the model has no such file."""
    return find_first(model, [name])


def find_first(model: str, names: Sequence[str]) -> Path | None:
    """The first of these files that the model has. One that is here saves asking for the rest."""
    local = Path(model).expanduser()
    if local.is_absolute():
        return next((local / name for name in names if (local / name).is_file()), None)
    for look in (_downloaded, _download):
        for name in names:
            if path := look(model, name):
                return path
    return None


@contextmanager
def without_downloads() -> Iterator[None]:
    """In this thread, a file that is not here is an error."""
    token = _offline.set(True)
    try:
        yield
    finally:
        _offline.reset(token)


def is_present(model: str) -> bool:
    """Whether the model's weights are on this machine. It uses no network."""
    local = Path(model).expanduser()
    if local.is_absolute():
        return any(each.suffix in _WEIGHTS and each.is_file() for each in local.rglob("*"))
    weights = (each for each in _downloads(model) if each.suffix in _WEIGHTS and each.is_file())
    return bool(_conversions(model)) or any(weights)


def is_converted(model: str, form: str) -> bool:
    return _conversion(model, form).is_dir()


def converted(
    model: str, form: str, convert: Converter, siblings: Mapping[str, Converter] | None = None
) -> Path:
    """The folder that `convert` filled for this model. It runs once, and never leaves half.

    The publisher's weights are then deleted. `siblings` are the other forms that need those
    weights, and are made first.
    """
    folder = _conversion(model, form)
    if not checksums.is_sound_conversion(folder):
        _convert(folder, convert)
        try:
            for sibling, convert_sibling in (siblings or {}).items():
                _convert(_conversion(model, sibling), convert_sibling)
            drop_original(model)
        except ModelError as error:
            _log.warning("The download of %s stays for now: %s", model, error)
    return folder


def fetch_original(model: str) -> Path:
    """The publisher's weights, for training or a test. From now on no conversion deletes them."""
    if not Path(model).expanduser().is_absolute():
        with _writing(repository := _repository(model)):
            repository.mkdir(exist_ok=True)
            (repository / _KEEP).touch()
    return fetch(model, _ORIGINAL)


def drop_original(model: str) -> None:
    """Delete the publisher's weights, if they have a conversion whose checksums are known."""
    if _originals(model) and any(map(checksums.is_sealed, _conversions(model))):
        with _writing(repository := _repository(model)):
            if not (repository / _KEEP).exists():
                for path in _originals(model):
                    _delete_download(path)


def downloaded_models() -> set[str]:
    snapshots = (cache_folder() / "hub").glob("models--*/snapshots")
    return {each.parent.name.removeprefix("models--").replace("--", "/") for each in snapshots}


def size_of(model: str) -> int:
    """The bytes that its downloads and conversions take."""
    made = (each for folder in _conversions(model) for each in folder.rglob("*"))
    files = {each.resolve() for each in (*_downloads(model), *made) if each.is_file()}
    return sum(each.stat().st_size for each in files)


def damage_in(model: str) -> list[Path]:
    """Hashes all the model's files, and returns the damaged ones. The next load replaces those."""
    return [
        *(d for d in _downloads(model) if not checksums.is_sound_download(d, thorough=True)),
        *(c for c in _conversions(model) if not checksums.is_sound_conversion(c, thorough=True)),
    ]


def discard_doubtful(model: str) -> list[Path]:
    """Delete what is damaged, and return it. Conversions without checksums go too."""
    damaged = damage_in(model)
    for path in damaged:
        if path.is_symlink():
            with _writing(_repository(model)):
                _delete_download(path)
    for folder in _conversions(model):
        # One without checksums may be sound, so delete it only if its source is here to remake it.
        unproven = not checksums.is_sealed(folder) and _originals(model)
        if folder in damaged or unproven:
            with _writing(folder):
                _clear(folder)
    return damaged


def _convert(folder: Path, convert: Converter) -> None:
    with _writing(folder):
        if checksums.is_sound_conversion(folder):  # by another process, meanwhile
            return
        if folder.exists():
            _log.warning("%s is damaged, and is made anew.", folder)
        unfinished = _clear(folder)
        unfinished.mkdir()
        convert(unfinished)
        checksums.seal(unfinished)
        unfinished.rename(folder)
        sync_folder(folder.parent)
        return_free_memory()


def _downloaded(model: str, name: str) -> Path | None:
    # Of any revision: the publisher may have moved on between two of our downloads.
    found = _repository(model).glob(f"snapshots/*/{glob.escape(name)}")
    newest = sorted(found, key=lambda each: each.lstat().st_mtime, reverse=True)
    return next(filter(checksums.is_sound_download, newest), None)


def _download(model: str, name: str) -> Path | None:
    repository = _repository(model)
    if any(repository.glob(f".no_exist/*/{glob.escape(name)}")):
        return None  # the client's note that the repository lacks the file
    if _offline.get():
        raise ModelError(f"{name} of {model} is not here: run `lapel models fetch`")
    with _writing(repository):
        if path := _downloaded(model, name):  # by another process, meanwhile
            return path
        _delete_leftovers(model, name)
        path = _ask_hugging_face(model, name)
        if path and not checksums.is_sound_download(path, thorough=True):
            _delete_download(path)
            raise ModelError(
                f"{name} of {model} arrived with the wrong checksum, and was deleted; try again"
            )
        return path


def _delete_leftovers(model: str, name: str) -> None:
    for damaged in _repository(model).glob(f"snapshots/*/{glob.escape(name)}"):
        _log.warning("%s is damaged, and is fetched anew.", damaged)
        _delete_download(damaged)
    # A killed process leaves a partial download, which the client never resumes.
    for unfinished in _repository(model).glob("blobs/*.incomplete"):
        unfinished.unlink(missing_ok=True)


def _ask_hugging_face(model: str, name: str) -> Path | None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import errors, hf_hub_download

    folder = cache_folder() / "hub"
    try:
        return Path(hf_hub_download(model, name, cache_dir=folder))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the client lets its HTTP library's errors through
        # A mirror may answer for an absent file with a bare 404.
        cause = error.__cause__
        if type(cause) is errors.HfHubHTTPError and cause.response.status_code == 404:
            return None
        reason = (str(error).splitlines() or [type(error).__name__])[0]
        raise ModelError(
            f"Could not download {name} of {model} into {folder}; "
            f"check the name and the network, then try again ({reason})"
        ) from error


def _delete_download(path: Path) -> None:
    """Deletes a download and its blob, which may itself be a link to a shared store."""
    for each in (path.resolve(), checksums.blob_of(path), path):
        if each.parent.resolve().is_relative_to((cache_folder() / "hub").resolve()):
            each.unlink(missing_ok=True)


def _clear(folder: Path) -> Path:
    """Deletes a conversion, renaming it first so that a crash leaves no half of one.

    Returns the free path at which to build a new one.
    """
    unfinished = Path(f"{folder}.partial")
    shutil.rmtree(unfinished, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(unfinished))
    return unfinished


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            yield
    except OSError as error:
        raise ModelError(
            f"Could not write the model in {folder}: {error.strerror or error}; "
            "make room, or name another folder in LAPEL_MODELS"
        ) from error


def _repository(model: str) -> Path:
    return cache_folder() / "hub" / f"models--{_flat(model)}"


def _downloads(model: str) -> list[Path]:
    return [each for each in (_repository(model) / "snapshots").rglob("*") if not each.is_dir()]


def _originals(model: str) -> list[Path]:
    return [each for each in _downloads(model) if each.name == _ORIGINAL]


def _conversion(model: str, form: str) -> Path:
    return cache_folder() / "converted" / f"{_flat(model)}--{form}"


def _conversions(model: str) -> list[Path]:
    found = (cache_folder() / "converted").glob(f"{glob.escape(_flat(model))}--*")
    return [each for each in found if each.suffix not in (".lock", ".partial")]


def _flat(model: str) -> str:
    return model.strip("/").replace("/", "--")

"""One folder holds every model. A file is fetched once, and from then on no network is used."""

import glob
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from lapel.errors import ModelError
from lapel.models.residency import return_free_memory

_WEIGHTS = (".onnx", ".bin", ".safetensors")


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
    local = Path(model).expanduser()
    if local.is_absolute():
        return local / name if (local / name).is_file() else None

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    folder = cache_folder() / "hub"
    try:
        cached = try_to_load_from_cache(model, name, cache_dir=folder)
        if cached is not None:
            # Anything but a path is the cache's note that the repository lacks the file.
            return Path(cached) if isinstance(cached, str) else None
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


def is_present(model: str) -> bool:
    """Whether the model's weights are on this machine. It uses no network."""
    local = Path(model).expanduser()
    if not local.is_absolute():
        conversions = (cache_folder() / "converted").glob(f"{glob.escape(_flat(model))}--*")
        if any(each.suffix not in (".lock", ".partial") for each in conversions):
            return True
        local = cache_folder() / "hub" / f"models--{_flat(model)}" / "snapshots"
    return any(each.suffix in _WEIGHTS and each.is_file() for each in local.rglob("*"))


def converted(model: str, form: str, convert: Callable[[Path], None]) -> Path:
    """The folder that `convert` filled for this model. It runs once, and never leaves half."""
    folder = cache_folder() / "converted" / f"{_flat(model)}--{form}"
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            unfinished = Path(f"{folder}.partial")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            convert(unfinished)
            unfinished.rename(folder)
            return_free_memory()
    return folder


def _flat(model: str) -> str:
    return model.strip("/").replace("/", "--")

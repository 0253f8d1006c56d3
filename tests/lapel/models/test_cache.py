"""The model cache, with the real client, against a small model hub that can misbehave."""

import hashlib
import os
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from lapel import ModelError
from lapel.models import cache
from lapel.models.embedder import Embedder
from lapel_edge.doctor import models
from lapel_edge.doctor.models import ModelState, NeededModel

MODEL, ORIGINAL = "some/model", "model.safetensors"
WEIGHTS = b"weights " * 1000


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        name = self.path.split("/", 5)[-1]
        hub.asked.append(name)
        content = hub.files.get(name)
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        if content is not None:
            in_git = hashlib.sha1(b"blob %d\0%b" % (len(content), content))
            digest = in_git if name.endswith(".json") else hashlib.sha256(content)
            self.send_header("ETag", f'"{digest.hexdigest()}"')
            self.send_header("X-Repo-Commit", hub.commit)
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.server.fault(self.do_HEAD() or b""))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {"model.onnx": WEIGHTS, ORIGINAL: WEIGHTS, "config.json": b'{"layers": 6}'}
        server.asked, server.commit, server.fault = [], "a" * 40, lambda content: content
        url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("LAPEL_MODELS", str(tmp_path / "models"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def convert(folder):
    (folder / "model.bin").write_bytes(cache.fetch(MODEL, "model.onnx").read_bytes().upper())


def prepared():
    return cache.converted(MODEL, "loud", convert) / "model.bin"


def rot(file):
    """As a worn card does, leaving the size and the time."""
    before = file.stat()
    file.write_bytes(b"?" + file.read_bytes()[1:])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", ["model.onnx", "config.json"])
def test_a_download_with_the_wrong_checksum_is_not_kept(hub, name):
    hub.fault = lambda content: content[::-1]
    with pytest.raises(ModelError, match="wrong checksum"):
        cache.fetch(MODEL, name)
    assert cache.size_of(MODEL) == 0
    hub.fault = lambda content: content
    assert cache.fetch(MODEL, name).read_bytes() == hub.files[name]


def test_a_download_that_was_killed_recovers_and_leaves_nothing(hub):
    code = f"from lapel.models.cache import fetch; fetch({MODEL!r}, 'model.onnx')"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        hub.fault = lambda _: (process.kill(), process.wait(), b"")[-1]
    assert list(cache.cache_folder().rglob("*.incomplete"))
    assert not cache.is_present(MODEL)
    hub.fault = lambda content: content
    assert cache.fetch(MODEL, "model.onnx").read_bytes() == WEIGHTS
    assert not list(cache.cache_folder().rglob("*.incomplete"))


def test_a_conversion_that_was_interrupted_is_done_again(hub):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.converted(MODEL, "loud", interrupted)
    assert prepared().read_bytes() == WEIGHTS.upper()
    assert not list(cache.cache_folder().rglob("half"))


def test_a_full_disk_is_an_error_that_says_so(hub):
    def full(folder):
        raise OSError(28, "No space left on device")

    with pytest.raises(ModelError, match=r"No space left.*LAPEL_MODELS"):
        cache.converted(MODEL, "loud", full)


def test_files_that_were_cut_short_are_replaced_at_the_next_load(hub, caplog):
    for file in (prepared(), cache.fetch(MODEL, "model.onnx")):
        file.write_bytes(b"")
    assert prepared().read_bytes() == WEIGHTS.upper()
    assert caplog.text.count("is damaged") == 2


def test_silent_damage_is_found_by_verify_and_mended_by_fetch(hub):
    model = NeededModel("speech", MODEL, prepared)
    assert models.verify(model).state == "missing" and not hub.asked
    assert models.fetch(model).state == models.verify(model).state == "ready"
    for damaged in (prepared, lambda: cache.fetch(MODEL, "model.onnx")):
        rot(damaged())
        assert models.verify(model).state == "damaged"
        assert models.fetch(model).ok and models.verify(model).ok
        assert prepared().read_bytes() == WEIGHTS.upper()


def test_verify_misses_no_small_file_and_fetches_none(hub):
    cache.fetch(MODEL, "model.onnx")
    hub.asked.clear()
    found = models.verify(NeededModel("text", MODEL, lambda: cache.fetch(MODEL, "config.json")))
    assert (found.state, "config.json" in found.detail, hub.asked) == ("missing", True, [])


def test_what_is_here_is_never_asked_for_again(hub):
    file = Embedder(MODEL)._onnx_file()  # after two names that the model lacks
    hub.commit = "b" * 40
    cache.fetch(MODEL, "config.json")
    hub.asked.clear()
    assert (Embedder(MODEL)._onnx_file(), hub.asked) == (file, [])


def convert_original(folder):
    (folder / "model.bin").write_bytes(cache.fetch(MODEL, ORIGINAL).read_bytes()[:100])


def has_original():
    return any(each.stat().st_size == len(WEIGHTS) for each in cache.cache_folder().rglob("*"))


def test_a_conversion_deletes_the_original_and_a_load_deletes_nothing(hub):
    tokenizer = cache.fetch(MODEL, "config.json")
    cache.converted(MODEL, "short", convert_original)
    assert not has_original() and tokenizer.exists() and cache.is_present(MODEL)
    cache.fetch(MODEL, ORIGINAL)  # as in the cache of an earlier release
    hub.asked.clear()
    model = NeededModel("text", MODEL, lambda: cache.converted(MODEL, "short", convert_original))
    fetched = models.fetch(model)
    assert models.verify(model).ok and has_original()
    models.drop_originals([fetched, replace(fetched, state=ModelState.MISSING)])
    assert has_original()
    (smaller,) = models.drop_originals([fetched])
    assert not has_original() and smaller.bytes == fetched.bytes - len(WEIGHTS)
    assert models.verify(model).ok and not hub.asked


def test_two_forms_are_made_from_one_download(hub):
    both = dict.fromkeys(("reader", "writer"), convert_original)
    cache.converted(MODEL, "reader", convert_original, both)
    assert not has_original()
    with cache.without_downloads():
        cache.converted(MODEL, "writer", convert_original, both)


def test_the_original_stays_until_each_form_is_made(hub):
    def full(folder):
        raise OSError(28, "No space left on device")

    cache.converted(MODEL, "reader", convert_original, {"writer": full})
    assert has_original()
    with cache.without_downloads():
        cache.converted(MODEL, "writer", convert_original, {"reader": convert_original})
    assert not has_original()


def test_a_damaged_conversion_is_made_from_a_new_download(hub):
    file = cache.converted(MODEL, "short", convert_original) / "model.bin"
    file.write_bytes(b"")
    cache.converted(MODEL, "short", convert_original)
    assert file.read_bytes() == WEIGHTS[:100] and not has_original()


def test_an_original_for_training_or_in_the_owners_folder_stays(hub, tmp_path):
    cache.converted(MODEL, "short", convert_original)
    original = cache.fetch_original(MODEL)
    cache.converted(MODEL, "retrained", convert_original)
    assert original.read_bytes() == WEIGHTS
    (own := tmp_path / "own").mkdir()
    (own / ORIGINAL).write_bytes(WEIGHTS)
    cache.converted(str(own), "short", lambda folder: None)
    assert cache.fetch_original(str(own)).read_bytes() == WEIGHTS


def test_the_commands_name_what_is_missing(hub, lapel):
    listed = lapel("models", "list", "--json")
    here = {each["role"] for each in listed.json if each["ok"]}
    assert (listed.status, here) == (0, {"OCR", "voice activity"})
    roles = {each["role"] for each in listed.json} - here
    for_text = {"text", "secrets", "reranker", "reader", "writer"}
    assert roles == {"speech", "voices", "speakers", "pictures", *for_text}
    verified = lapel("models", "verify")
    assert (verified.status, "lapel models fetch" in verified.out, hub.asked) == (1, True, [])

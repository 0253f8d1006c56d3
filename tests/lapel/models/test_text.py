import gc

import numpy as np
import onnxruntime
import pytest
from tokenizers import Tokenizer

from lapel.errors import ModelError
from lapel.models import bert
from lapel.models.cache import converted, fetch, fetch_original, is_present
from lapel.models.embedder import MULTILINGUAL_TEXT_MODEL, Embedder, load_embedder
from lapel.models.reranker import load_reranker
from lapel.models.residency import unload_idle
from lapel.settings import ENGLISH_TEXT_MODEL
from tests.support.references import text as reference


def test_pieces_line_up_with_the_text(embedder):
    text = "Ana lives in Porto"
    encoded = embedder.encode(text)
    assert [text[start:end] for start, end in encoded.offsets] == text.split()
    assert len(encoded.pieces) == 4
    assert np.linalg.norm(encoded.vector) == pytest.approx(1)


def test_a_converted_model_agrees_with_its_ready_export(embedder, tmp_path):
    source = "sentence-transformers/all-MiniLM-L6-v2"
    fetch_original(source)
    bert.convert(source, tmp_path)
    (tmp_path / "tokenizer.json").write_bytes(fetch(source, "tokenizer.json").read_bytes())
    text = "The spare key is under the blue flowerpot"
    assert Embedder(str(tmp_path)).embed(text) @ embedder.embed(text) > 0.97


def test_a_head_adds_its_own_layers_and_padding_is_ignored(tmp_path):
    source = "sentence-transformers/all-MiniLM-L6-v2"
    fetch_original(source)
    bert.convert(source, tmp_path, lambda graph, states: [graph.linear(states, "pooler.dense")])
    session = onnxruntime.InferenceSession(tmp_path / bert.FILE_NAME)
    tokens = Tokenizer.from_file(str(fetch(source, "tokenizer.json"))).encode("a short text")
    ids, mask = np.array([tokens.ids]), np.array([tokens.attention_mask])

    def first_state(size):
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
        state = session.run(None, {name: each[:, :size] for name, each in given.items()})[0][0, 0]
        return state / np.linalg.norm(state)

    assert mask.sum() < mask.size
    assert first_state(mask.sum()) @ first_state(mask.size) > 0.98


@pytest.mark.parametrize("text", ["땅콩 알레르기가 있어요", "我对花生过敏", "Soy alérgica al maní"])
def test_the_multilingual_model_matches_translations(text):
    embed = load_embedder(MULTILINGUAL_TEXT_MODEL).embed
    assert embed(text) @ embed("I am allergic to peanuts") > 0.6
    assert embed(text) @ embed("The train is late") < 0.3


def test_a_folder_without_a_model_says_what_it_lacks(embedder, tmp_path, monkeypatch):
    (tmp_path / "tokenizer.json").write_bytes(fetch(embedder.model, "tokenizer.json").read_bytes())
    monkeypatch.setenv("LAPEL_MODELS", str(tmp_path / "cache"))
    with pytest.raises(ModelError, match="safetensors"):
        Embedder(str(tmp_path)).embed("hello")


@pytest.fixture(scope="module")
def published():
    with np.load(reference.OUTPUTS) as outputs:
        return {name: values.astype(np.float32) for name, values in outputs.items()}


@pytest.mark.parametrize(
    ("name", "model"), [("english", ENGLISH_TEXT_MODEL), ("multilingual", MULTILINGUAL_TEXT_MODEL)]
)
def test_an_embedder_agrees_with_its_publisher(published, name, model):
    for text, theirs in zip(reference.TEXTS, published[name], strict=True):
        assert load_embedder(model).embed(text) @ theirs / np.linalg.norm(theirs) > 0.97


def test_the_reranker_agrees_with_its_publisher(published):
    scores = [load_reranker().score(*pair) for pair in reference.PAIRS]
    assert scores == pytest.approx(published["scores"].tolist(), abs=0.6)


def test_idle_models_are_let_go_and_come_back(embedder):
    def sessions():
        return {id(each) for each in gc.get_objects() if type(each) is onnxruntime.InferenceSession}

    def results():
        pair = reference.PAIRS[0]
        vector = embedder.embed(pair[1]).tolist()
        return vector, load_reranker().score(*pair)

    unload_idle(0)
    others, before = sessions(), results()
    assert unload_idle(3600) == 0
    assert len(sessions() - others) == 2
    assert unload_idle(0) > 0
    assert sessions() <= others
    assert results() == before


def test_presence_is_told_without_a_download(embedder, tmp_path, monkeypatch):
    embedder.embed("here")
    assert is_present(embedder.model)
    monkeypatch.setenv("LAPEL_MODELS", str(tmp_path))
    assert not is_present(embedder.model)
    with pytest.raises(ZeroDivisionError):
        converted("some/model-1.5", "form", lambda folder: 1 / 0)
    assert not is_present("some/model-1.5")
    converted("some/model-1.5", "form", lambda folder: None)
    assert is_present("some/model-1.5")

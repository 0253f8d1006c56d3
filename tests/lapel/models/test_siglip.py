import numpy as np
import pytest

from lapel import ModelError
from lapel.models.siglip import picture_vector, prepare, text_vector
from lapel.models.siglip_labels import SHIPPED, _digest, load_vocabulary, prompt
from lapel.settings import IMAGE_MODEL
from tests.support.references import siglip as reference


def test_the_conversion_agrees_with_the_publishers_implementation():
    expected = np.load(reference.OUTPUTS)
    images = (reference.bicycle(), reference.house())
    pictures = np.array([picture_vector(IMAGE_MODEL, np.asarray(each)) for each in images])
    texts = np.array([text_vector(IMAGE_MODEL, each) for each in reference.TEXTS])
    assert (pictures * expected["pictures"]).sum(axis=1).min() > 0.97
    assert (texts * expected["texts"]).sum(axis=1).min() > 0.99
    assert np.abs(pictures @ texts.T - expected["pictures"] @ expected["texts"].T).max() < 0.02


def test_the_shipped_label_vectors_are_those_of_the_vocabulary():
    assert np.load(SHIPPED)["digest"] == _digest(IMAGE_MODEL), "run scripts/embed-labels"
    vocabulary = load_vocabulary(IMAGE_MODEL)
    assert vocabulary.vectors[-1] @ text_vector(IMAGE_MODEL, prompt(vocabulary.things[-1])) > 0.99


def test_another_sort_of_model_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("LAPEL_MODELS", str(tmp_path / "models"))
    (tmp_path / "config.json").write_text('{"model_type": "clip"}')
    with pytest.raises(ModelError, match="not a SigLIP"):
        prepare(str(tmp_path))

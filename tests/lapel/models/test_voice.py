import io
import os
import pickle

import numpy as np
import pytest

from lapel.errors import ModelError
from lapel.models import voice_weights
from lapel.models.voice import RUN, load_voice_encoder, spectrum
from tests.support.references.voice import OUTPUTS, SOUNDS


def test_spectra_and_prints_match_the_publishers():
    reference = np.load(OUTPUTS)
    spectra = np.stack([spectrum(sound)[:RUN] for sound in SOUNDS])
    np.testing.assert_allclose(spectra[:, ::20], reference["spectra"], rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(load_voice_encoder().encode(spectra), reference["prints"], atol=1e-3)
    assert np.dot(*reference["prints"]) < 0.9, "the reference has to tell its two sounds apart"


def test_a_checkpoint_can_call_nothing(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ModelError, match="mkdir"):
        voice_weights.read_checkpoint(io.BytesIO(pickle.dumps(Maker())))
    assert not (tmp_path / "made").exists()


def test_another_wheel_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("LAPEL_MODELS", str(tmp_path))
    (tmp_path / voice_weights.WHEEL).write_bytes(b"something else")
    with pytest.raises(ModelError, match="not the file that its publisher released"):
        voice_weights.convert(tmp_path / "model.onnx")

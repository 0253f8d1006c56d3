import numpy as np
import pytest
from ctranslate2 import StorageView
from ctranslate2.models import Whisper
from faster_whisper.feature_extractor import FeatureExtractor

from lapel import ModelError
from lapel.models.whisper import whisper_folder
from tests.support.references import whisper as reference

MODEL = "openai/whisper-base"
START = [50258, 50259, 50359]  # transcribe English


def test_the_converted_model_agrees_with_transformers():
    expected, samples = np.load(reference.OUTPUTS), reference.samples()
    model = Whisper(str(whisper_folder(MODEL)), compute_type="int8", intra_threads=1)
    features = FeatureExtractor()(np.pad(samples, (0, 480_000 - len(samples))), padding=0)
    encoded = model.encode(StorageView.from_array(np.ascontiguousarray(features[np.newaxis])))

    ours, theirs = np.array(encoded)[0, reference.POSITIONS], expected["encoding"].astype("f4")
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    assert ((ours * theirs).sum(axis=1) / lengths).min() > 0.97

    (aligned,) = model.align(encoded, START, [expected["tokens"].tolist()], len(samples) // 160)
    assert aligned.text_token_probs[:8] == pytest.approx(expected["chances"][:8], abs=0.12)
    starts = {token: position / 50 for token, position in reversed(aligned.alignments)}
    assert [starts[n] for n in range(1, 8)] == pytest.approx(expected["ends"][:7], abs=0.15)


def test_a_ready_folder_is_used_as_it_is():
    folder = whisper_folder(MODEL)
    assert whisper_folder(str(folder)) == folder


def test_another_kind_of_model_is_named(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ModelError, match="not a Whisper model"):
        whisper_folder(str(tmp_path))

import tracemalloc
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from faster_whisper import decode_audio

from lapel import ModelError, SettingsError
from lapel.models.whisper import whisper_folder
from lapel.settings import Settings
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.hearing.listener import Listener
from lapel_edge.hearing.packing import transcribe_packed
from lapel_edge.hearing.transcriber import Transcriber, load_transcriber
from lapel_edge.hearing.utterances import LONGEST, Segmenter, Utterance
from lapel_sim.scenario import DAY

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)
WHISPER = Settings().speech_model


def audio(samples, seconds=0.0):
    return Audio(T0 + timedelta(seconds=seconds), (samples * 32767).astype("<i2").tobytes())


def utterances(*events):
    segmenter = Segmenter()
    return [each for event in events for each in segmenter.feed(event)] + segmenter.flush()


@pytest.fixture(scope="module")
def office():
    return decode_audio(str(DAY / "office.opus"))


def test_cuts_do_not_depend_on_packet_size_and_lost_packets_keep_the_time(office):
    whole = utterances(audio(office))
    packets = [audio(office[n : n + 320], n / SAMPLE_RATE) for n in range(0, len(office), 320)]
    assert len(whole) == 4
    assert [each.at for each in utterances(*packets)] == [each.at for each in whole]
    del packets[100:110]
    assert abs(utterances(*packets)[-1].at - whole[-1].at) < timedelta(seconds=0.1)


def test_speech_without_a_pause_is_cut_to_fit_and_none_is_lost(office):
    breathless = np.tile(utterances(audio(office))[2].samples[4000:-4000], 40)
    pieces = utterances(audio(breathless))
    assert max(piece.seconds for piece in pieces) <= LONGEST
    assert sum(len(piece.samples) for piece in pieces) > 0.99 * len(breathless)


def test_digits_of_two_utterances_stay_apart(office):
    code = utterances(audio(office))[0]
    digits = Utterance(T0, code.samples[len(code.samples) * 42 // 100 :])
    shares = transcribe_packed(load_transcriber(WHISPER, "en"), [code, digits])
    texts = ["".join(word.text for word in words) for words in shares]
    assert ["".join(filter(str.isdigit, text)) for text in texts] == ["4821", "4821"]


def test_a_long_silence_splits_batches():
    evening, listener = decode_audio(str(DAY / "evening.opus")), Listener(Settings())
    assert listener.hear(audio(evening)) == []
    (first,) = (heard.speech for heard in listener.hear(audio(evening, 600)))
    (second,) = (heard.speech for heard in listener.flush())
    assert ["Chicago" in speech.text for speech in first + second] == [False, True, False, True]
    assert second[0].at - first[0].at == timedelta(seconds=600)


def test_noise_that_passes_the_detector_gives_no_words():
    hiss = np.random.default_rng(0).normal(0, 0.1, 2 * SAMPLE_RATE).astype(np.float32)
    assert transcribe_packed(load_transcriber(WHISPER, "en"), [Utterance(T0, hiss)]) == [[]]


def test_silence_loads_no_whisper_and_is_not_kept():
    listener = Listener(Settings(models={"speech": "/no/such/model"}))
    second = np.zeros(SAMPLE_RATE)
    listener.hear(audio(second))
    tracemalloc.start()
    assert not any(listener.hear(audio(second, at)) for at in range(1, 120))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 500_000
    assert listener.flush() == []


def test_a_ready_folder_is_used_as_it_is():
    folder = whisper_folder(WHISPER)
    assert whisper_folder(str(folder)) == folder


def test_a_wrong_model_or_language_is_named(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ModelError, match="not a Whisper model"):
        whisper_folder(str(tmp_path))
    with pytest.raises(SettingsError, match="xx"):
        Transcriber(WHISPER, "xx")

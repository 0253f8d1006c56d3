import wave
from datetime import timedelta

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from lapel import InputError, Turn
from lapel.errors import ModelError
from lapel.models.segmentation import FRAME, load_segmentation
from lapel.types.inputs import ME
from lapel_bridge import SAMPLE_RATE
from lapel_edge.ingest import ingest
from lapel_edge.intake import Intake
from lapel_edge.voices.diarization import Company
from lapel_edge.voices.matching import KnownVoices
from lapel_edge.voices.prints import DIFFERENT, VoicePrint, encode_voices
from lapel_edge.voices.tracks import tracks_in
from tests.support.voices import FRIEND, NOON, WEARER, as_audio, enrol, speeches

MARGIN = SAMPLE_RATE // 5


def like_wearer(cosine, side=1):
    vector = np.zeros(256, np.float32)
    vector[0], vector[side] = cosine, np.sqrt(1 - cosine**2)
    return VoicePrint(vector, 1000.0)


def test_a_dialogue_with_no_pauses_is_stored_as_its_turns(memory):
    enrol(memory)
    lines = [each[MARGIN:-MARGIN] for each in (WEARER[0], FRIEND[0], WEARER[1], FRIEND[1])]
    intake = Intake(memory)
    turns = intake.take(as_audio(np.concatenate(lines))) + intake.finish()
    assert [turn.speaker == ME for turn in turns] == [True, False, True, False]
    ends = [(turn.ended - NOON).total_seconds() for turn in turns]
    assert ends == pytest.approx(np.cumsum([len(each) for each in lines]) / SAMPLE_RATE, abs=0.5)


@pytest.mark.parametrize("speakers", [("Ana", None), (None, "Ana")])
def test_a_given_speaker_holds_whichever_time_a_dialogue_is_cut(memory, tmp_path, speakers):
    lines = [each[MARGIN:-MARGIN] for each in (WEARER[0], FRIEND[0], WEARER[1])]
    with wave.open(str(path := tmp_path / "talk.wav"), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(as_audio(np.concatenate(lines)).pcm)
    for speaker in speakers:
        list(ingest(memory, [path], speaker=speaker, at=NOON, again=True))
    turns = [each for each in memory.records("episodic") if each.event_type == "utterance"]
    assert {each.speaker for each in turns} == {"Ana"}


def test_a_speaker_keeps_their_track_from_window_to_window():
    speech = [*WEARER, *WEARER, *FRIEND]
    tracks = tracks_in(speech, load_segmentation())
    assert sum(map(len, WEARER)) > 6 * SAMPLE_RATE
    assert [len(each) for each in tracks.activity] == [len(e) // FRAME + 1 for e in speech]
    main = [int(each.sum(axis=0).argmax()) for each in tracks.activity]
    assert len(set(main[: -len(FRIEND)])) == 1 and main[-1] != main[0]


@pytest.mark.parametrize("size", [0, 1, FRAME, SAMPLE_RATE])
def test_silence_of_any_length_has_a_track(size):
    (activity,) = tracks_in([np.zeros(size, np.float32)], load_segmentation()).activity
    assert activity.shape == (size // FRAME + 1, 1) and not activity.any()


@pytest.mark.parametrize(
    ("own", "rivals", "is_wearer"),
    [
        (0.89, [], True),
        (0.89, [0.7], True),
        (0.89, [0.85], False),
        (0.95, [0.89], True),
        (0.95, [0.98], False),
        (0.85, [], False),
    ],
)
def test_the_wearer_is_judged_against_the_other_voices(own, rivals, is_wearer):
    known = KnownVoices([like_wearer(1.0)], {})
    others = [like_wearer(each, 2) for each in rivals]
    assert known.is_wearer_among(like_wearer(own), others) is is_wearer


def test_a_voice_that_was_told_from_the_wearers_stays_so_for_the_conversation():
    company, twin = Company(), like_wearer(0.9, 2)
    company.reach(speeches(WEARER))
    company.meet([like_wearer(0.98)], [twin])
    company.reach(speeches(FRIEND, NOON + timedelta(minutes=2)))
    assert company.is_anothers(twin) and not company.is_anothers(like_wearer(0.96))
    company.reach(speeches(FRIEND, NOON + timedelta(hours=1)))
    assert not company.is_anothers(twin)


def voice_model(folder, bands=80, name="spread"):
    """It has WeSpeaker's inputs and outputs, and gives each band's loudest level."""
    folder.mkdir()
    graph = helper.make_graph(
        [helper.make_node("ReduceMax", ["feats"], ["embs"], axes=[1], keepdims=0)],
        name,
        [helper.make_tensor_value_info("feats", TensorProto.FLOAT, ["B", "T", bands])],
        [helper.make_tensor_value_info("embs", TensorProto.FLOAT, ["B", bands])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    onnx.save(model, folder / "model.onnx")
    return str(folder)


def test_another_voice_models_prints_match_only_its_own(tmp_path):
    models = [voice_model(tmp_path / each, name=each) for each in ("one", "two")]
    one, again, two, default = (
        encode_voices([WEARER[0]], model)[0].print for model in (models[0], *models, None)
    )
    assert one.likeness(again) > 0.99
    assert max(one.likeness(two), one.likeness(default)) < DIFFERENT + 0.05


def test_what_is_no_voice_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="80 mel bands"):
        encode_voices(WEARER, voice_model(tmp_path / "narrow", bands=40))
    with pytest.raises(ModelError, match="has no file"):
        encode_voices(WEARER, str(tmp_path))


def test_a_subtitle_keeps_its_end(memory, tmp_path):
    file = tmp_path / "call.srt"
    file.write_text("1\n00:00:01,000 --> 00:00:03,500\nAna: The van is booked.\n")
    (outcome,) = ingest(memory, [file], at=NOON)
    assert outcome.records[0].ended == NOON + timedelta(seconds=3.5)


@pytest.mark.parametrize("ended", [NOON - timedelta(seconds=1), NOON.replace(tzinfo=None), "soon"])
def test_an_end_that_cannot_be_right_is_refused(memory, ended):
    with pytest.raises(InputError, match="ended"):
        memory.add(Turn("Hello there", at=NOON, ended=ended))

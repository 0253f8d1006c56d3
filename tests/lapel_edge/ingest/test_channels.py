"""Recordings with several channels or tracks lose no speech, and double none."""

from datetime import UTC

import av
import numpy as np
import pytest

from lapel import InputError
from lapel_bridge import SAMPLE_RATE
from lapel_edge.ingest import ingest
from lapel_edge.media.channels import Delays
from lapel_edge.media.files import read_file
from tests.support.spoken import T0, offset, talk

LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}


def padded(*parts, seconds=8):
    sound = talk(*parts)
    return np.pad(sound, (0, seconds * SAMPLE_RATE - len(sound)))


def delayed(sound, seconds):
    return np.roll(sound, round(seconds * SAMPLE_RATE))


def in_a_room(sound, seed):
    echoes = np.random.default_rng(seed).normal(0, 0.03, 4000) * np.exp(-np.arange(4000) / 900)
    echoes[seed * 7] = 0.6
    return np.convolve(sound, echoes)[: len(sound)]


ONE, OTHER, LATER = padded(0.5, "passport"), padded(0.9, "sister"), padded(4.5, "sister")
BOTH, DEAD = ONE + LATER, np.zeros_like(ONE)
FLIPPED = np.where(np.arange(len(BOTH)) < 2 * SAMPLE_RATE, BOTH, -BOTH)


def write(path, *tracks, codec="pcm_s16le"):
    """Each track is a list of channels."""
    with av.open(str(path), "w") as container:
        layouts = [LAYOUTS[len(track)] for track in tracks]
        streams = [container.add_stream(codec, rate=SAMPLE_RATE, layout=each) for each in layouts]
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            for start in range(0, len(track[0]), 1600):
                part = np.array([channel[start : start + 1600] for channel in track], np.float32)
                frame = av.AudioFrame.from_ndarray(part, "fltp", layout)
                frame.sample_rate, frame.pts = SAMPLE_RATE, start
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    return path


def sound_of(path, since=0.0):
    with read_file(path, UTC, T0) as file:
        pcm = b"".join(event.pcm for event in file.recording.events(T0, since, delays=Delays()))
    return np.frombuffer(pcm, "<i2") / 32767


def level(sound):
    return np.sqrt(np.square(sound).mean())


def outline(sound):
    return np.abs(sound[: len(BOTH)]).reshape(-1, 1600).mean(axis=1)


SAME_SPEECH = {
    "inverted": [[BOTH, -BOTH]],
    "inverted and quieter": [[BOTH, -0.8 * BOTH]],
    "inverted midway": [[BOTH, FLIPPED]],
    "a dead channel": [[DEAD, BOTH]],
    "the centre of 5.1": [[DEAD, DEAD, BOTH, DEAD, DEAD, DEAD]],
    "a silent first track": [[DEAD, DEAD], [BOTH]],
    "a short first track": [[ONE[: 4 * SAMPLE_RATE]], [LATER]],
    "a copied track": [[BOTH, BOTH], [0.7 * BOTH]],
    "a late copy": [[BOTH], [delayed(BOTH, 0.2)]],
    "a copy with a commentary": [[ONE], [BOTH]],
    "a late copy with a commentary": [[ONE], [delayed(BOTH, 0.1)]],
    "a speaker on each channel": [[ONE, LATER]],
    "two microphones in a room": [[in_a_room(BOTH, 1), in_a_room(BOTH, 2)]],
}


@pytest.mark.parametrize("name", SAME_SPEECH)
def test_all_speech_is_there_once_at_its_time_and_volume(tmp_path, name):
    sound = sound_of(write(tmp_path / "a.mkv", *SAME_SPEECH[name]))
    assert len(sound) == pytest.approx(len(BOTH), abs=160)
    assert np.corrcoef(outline(sound), outline(BOTH))[0, 1] > 0.9
    assert level(sound) == pytest.approx(level(BOTH), rel=0.3)


AT_ONCE = {
    "channels": [[ONE, OTHER]],
    "a quiet caller": [[ONE, 0.1 * OTHER]],
    "crosstalk": [[ONE + 0.1 * OTHER, OTHER + 0.1 * ONE]],
    "stereo tracks": [[ONE, ONE], [OTHER, OTHER]],
    "tracks and a copy": [[ONE], [OTHER], [0.8 * ONE]],
}


@pytest.mark.parametrize("name", AT_ONCE)
def test_two_who_talk_at_once_are_both_heard_in_order(memory, tmp_path, name):
    path = write(tmp_path / "call.mkv", *AT_ONCE[name], codec="aac")
    (outcome,) = ingest(memory, [path], speaker="Ana", at=T0)
    first, second = (turn.text.lower() for turn in outcome.records)
    assert ("passport" in first, "chicago" in second, outcome.error) == (True, True, None)
    assert offset(outcome.records[0].at) == pytest.approx(0.5, abs=0.5)
    assert outcome.records[1].at < outcome.records[0].ended
    assert next(ingest(memory, [path], speaker="Ana", at=T0)).notes == ["taken in before"]


@pytest.mark.parametrize("volume", [0.5, 1, 2])
def test_a_copy_that_somebody_talks_over_is_not_played_twice(tmp_path, volume):
    path = write(tmp_path / "a.mkv", [ONE / 2], [(ONE + volume * OTHER) / 2])
    assert len(sound_of(path)) == len(ONE)


def test_distant_microphones_in_a_hall_are_not_played_twice(tmp_path):
    decay = np.exp(-np.arange(SAMPLE_RATE) / 2300)
    echoes = np.random.default_rng(0).normal(0, 0.02, (2, SAMPLE_RATE)) * decay
    far = [np.convolve(BOTH, each)[: len(BOTH)] for each in echoes]
    assert len(sound_of(write(tmp_path / "a.mkv", far, [BOTH]))) == len(BOTH)


def test_pauses_make_up_for_an_overlap_and_a_resumed_call_is_the_same(tmp_path):
    left = padded(0.5, "passport", 34, "passport", 10, "torn", seconds=56)
    right = padded(0.9, "sister", 34, "sister", seconds=56)
    path = write(tmp_path / "call.wav", [left, right])
    sound = sound_of(path)
    assert sound[-8 * SAMPLE_RATE :] == pytest.approx(left[-8 * SAMPLE_RATE :], abs=0.01)
    assert len(sound) == len(left)
    assert np.array_equal(sound_of(path, 41), sound[41 * SAMPLE_RATE :])


def test_what_a_watched_folder_reads_keeps_its_time_for_the_sake_of_mutes(tmp_path):
    sides = padded(0.5, "passport", seconds=12), padded(0.9, "sister", seconds=12)
    with read_file(write(tmp_path / "call.wav", list(sides)), UTC, T0) as file:
        sound = np.frombuffer(b"".join(each.pcm for each in file.events()), "<i2")
    last_spoken = max(np.flatnonzero(np.abs(each) > 0.01)[-1] for each in sides)
    assert np.flatnonzero(np.abs(sound) > 330)[-1] <= last_spoken + SAMPLE_RATE // 10


def test_recordings_with_the_same_silent_first_track_are_told_apart(tmp_path):
    def payload(*tracks):
        with read_file(write(tmp_path / "a.mkv", *tracks), UTC, T0) as file:
            return b"".join(file.payload())

    assert payload([DEAD], [ONE]) != payload([DEAD], [OTHER])
    assert payload([ONE], [OTHER]) == payload([ONE])


@pytest.mark.parametrize(
    ("header", "speech", "comfort_noise"),
    [(b"#!AMR\n", b"\x04" + bytes(12), b"\x44"), (b"#!AMR-WB\n", b"\x04" + bytes(17), b"\x4c")],
)
def test_amr_keeps_its_pauses_and_shows_damage(tmp_path, header, speech, comfort_noise):
    pause = comfort_noise + bytes(5) + b"\x7c" * 9
    path = tmp_path / "memo.amr"
    path.write_bytes(header + (speech * 40 + pause) * 3)
    assert len(sound_of(path)) == pytest.approx(3 * SAMPLE_RATE, abs=160)
    path.write_bytes(header + (speech * 40 + b"\x64") * 5)
    with pytest.raises(InputError, match="damaged"):
        sound_of(path)

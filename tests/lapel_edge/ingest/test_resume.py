import os
import pty
import random
import subprocess
import sys
import wave
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import av
import numpy as np
import pytest
from faster_whisper import decode_audio
from typer.testing import CliRunner

from lapel import Memory
from lapel_bridge import Audio
from lapel_edge.cli import app
from lapel_edge.ingest import ingest
from lapel_edge.media.files import read_file
from lapel_sim.pictures import room, shaken
from lapel_sim.scenario import DAY

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)
LINE = decode_audio(str(DAY / "evening.opus"))[16_000:44_000]  # "What a long day."

KILLED_WHILE_STORING = """
import os, sys
from lapel import Memory
from lapel_edge.cli import app
from lapel_edge.ingest import fingerprints, ingest

def advance(mark, track, seconds, advance=fingerprints.Fingerprint.advance):
    advance(mark, track, seconds)
    if seconds > 320:
        os.kill(os.getpid(), 9)

fingerprints.Fingerprint.advance = advance
list(ingest(Memory.open(sys.argv[1]), sys.argv[2:], speaker="me"))
"""


@pytest.fixture
def memory(home):
    home.mkdir()
    (home / "settings.toml").write_text('timezone = "UTC"\n[models]\nimage = "none"')
    with Memory.open(home) as memory:
        yield memory


def write_wav(path, seconds, lines_at=()):
    samples = np.zeros(seconds * 16_000)
    samples[:100] = 0.001
    for start in lines_at:
        samples[start * 16_000 :][: len(LINE)] = LINE
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


def write_film(path, images, codec="aac", seconds_each=2):
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", rate=1, width=640, height=480, bit_rate=2_000_000)
        sound = container.add_stream(codec, rate=48_000, layout="mono")
        for image in images:
            for _ in range(seconds_each):
                container.mux(video.encode(av.VideoFrame.from_image(image)))
        container.mux(video.encode(None))
        times = np.arange(len(images) * seconds_each * 48_000) / 48_000
        sweep = np.sin(60 * times**2, dtype=np.float32)[np.newaxis] / 4
        frame = av.AudioFrame.from_ndarray(sweep, "flt", "mono")
        frame.sample_rate, frame.pts = 48_000, 0
        container.mux(sound.encode(frame) + sound.encode(None))
    return path


def turn_offsets(memory, since=T0):
    turns = [r for r in memory.records("episodic") if r.event_type == "utterance"]
    return [(turn.at - since).total_seconds() for turn in turns]


def stop_at(seconds=0.0, files=0):
    def on_advance(advance):
        if advance.seconds >= seconds and advance.files_read >= files:
            raise KeyboardInterrupt

    return on_advance


def test_a_kill_inside_a_commit_loses_and_doubles_nothing(memory, tmp_path):
    path = write_wav(tmp_path / "2025-03-01 09.00.wav", 345, [2, 330, 338])
    command = [sys.executable, "-c", KILLED_WHILE_STORING, memory.home, path]
    assert subprocess.run(command, check=False).returncode == -9
    assert turn_offsets(memory) == pytest.approx([2], abs=1)

    (outcome,) = ingest(memory, [path], speaker="me")
    assert turn_offsets(memory) == pytest.approx([2, 330, 338], abs=1)
    assert outcome.tally.seconds_heard < 50  # the silence is not heard again either
    assert outcome.notes[0].startswith("resumed at 0:05")


def test_a_file_is_known_when_grown_renamed_or_copied(memory, tmp_path):
    def take(path, **options):
        return next(ingest(memory, [path], **options))

    path = write_wav(tmp_path / "memo.wav", 6, [1])
    os.utime(path, (0, T0.timestamp() + 6))
    take(path, speaker="Ana")
    grown = take(write_wav(path, 12, [1, 7]), speaker="Ana")
    assert (grown.at, grown.captured.source) == (T0, "earlier")
    assert grown.tally.seconds_heard == pytest.approx(6, abs=0.01)
    assert turn_offsets(memory) == pytest.approx([1, 7], abs=1)

    renamed = path.rename(tmp_path / "2025-03-01 09.00.wav")
    for again in (take(renamed), take(renamed, at=T0, speaker="ana")):
        assert (again.notes, again.tally.seconds_heard) == (["taken in before"], 0)


def test_another_time_speaker_or_content_is_another_recording(memory, tmp_path):
    def take(**options):
        outcome = next(ingest(memory, [path], **{"at": T0, "speaker": "Ana", **options}))
        return round(outcome.tally.seconds_heard), outcome.notes[0]

    path = write_wav(tmp_path / "quiet.wav", 3)
    assert take() == (3, "no speech to keep")
    for options, note in (({"at": T0 + timedelta(1)}, "time"), ({"speaker": "me"}, "speaker")):
        seconds, told = take(**options)
        assert (seconds, f"with another {note}" in told) == (3, True)
    assert take() == (0, "taken in before")
    assert take(again=True) == (3, "no speech to keep")
    path.write_bytes(path.read_bytes()[:-2] + b"\1\0")
    assert take() == (3, "no speech to keep")
    twice = ingest(memory, [write_wav(path, 2), path])
    assert [outcome.notes[-1] for outcome in twice] == ["no speech to keep", "taken in before"]
    assert "quiet" not in str(memory.store.checkpoints.under("file/"))


def test_clips_that_share_a_window_keep_their_own_names_and_times(memory, tmp_path):
    days = {"2025-03-01.wav": [1], "2025-03-02.wav": [], "2024-01-01.wav": [2]}
    paths = [write_wav(tmp_path / name, 5, lines) for name, lines in days.items()]
    for outcome, (name, lines) in zip(ingest(memory, paths), days.items(), strict=True):
        assert [(turn.refs, "long day" in turn.text) for turn in outcome.records] == [
            ((name,), True)
        ] * len(lines)
        offsets = [(turn.at - outcome.at).total_seconds() for turn in outcome.records]
        assert offsets == pytest.approx(lines, abs=1)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "libopus")])
def test_a_recording_resumes_at_the_very_sample_and_frame(tmp_path, name, codec):
    path = write_film(tmp_path / name, [room("a")], codec, seconds_each=20)

    def read(*since):
        with read_file(path, UTC, T0) as file:
            events = list(file.recording.events(T0, *since))
        sound = b"".join(event.pcm for event in events if isinstance(event, Audio))
        frames = [(e.at, e.pixels.tobytes()) for e in events if not isinstance(e, Audio)]
        return np.frombuffer(sound, "<i2"), frames

    (sound, frames), (rest, later_frames) = read(), read(9.3, 13.9)
    assert len(rest) == pytest.approx(len(sound) - 9.3 * 16_000, abs=160)
    assert np.corrcoef(rest[-16_000:], sound[-16_000:])[0, 1] > 0.9
    assert later_frames == frames[7:]


def test_a_folder_resumes_without_keeping_a_view_twice(memory, tmp_path):
    folder, chance = tmp_path / "walk", random.Random(0)
    folder.mkdir()

    def add(*frames):
        for number, scene in frames:
            shaken(room(scene), chance).save(folder / f"2025-03-01 09.00.0{number}.jpg")

    add((1, "a"), (2, "a"))
    list(ingest(memory, [folder]))
    add((3, "a"), (4, "b"), (5, "b"))
    with pytest.raises(KeyboardInterrupt):
        list(ingest(memory, [folder], on_advance=stop_at(files=4)))
    outcomes = list(ingest(memory, [folder]))
    assert [outcome.notes for outcome in outcomes[:2]] == [["taken in before"]] * 2
    kept = [r.at.second for r in memory.records("episodic") if r.event_type == "sighting"]
    assert (len(kept), kept[0] <= 2, kept[1] >= 4) == (2, True, True)


def test_a_stopped_video_ends_with_each_scene_once(memory, tmp_path):
    path = write_film(tmp_path / "a.mp4", [room("a"), room("b")], seconds_each=66)
    with pytest.raises(KeyboardInterrupt):
        list(ingest(memory, [path], at=T0, on_advance=stop_at(seconds=64)))
    (outcome,) = ingest(memory, [path], at=T0)
    assert outcome.tally.frames_seen < 66
    kept = [r.at for r in memory.records("episodic") if r.event_type == "sighting"]
    assert [(at - T0).total_seconds() // 66 for at in kept] == [0, 1]


def test_the_bar_is_drawn_on_a_terminal_alone(memory, tmp_path):
    path = write_wav(tmp_path / "2025-03-01 09.00.wav", 3)
    command = [sys.executable, "-m", "lapel_edge", "ingest", path]
    screen, terminal = pty.openpty()
    environment = {**os.environ, "LAPEL_HOME": str(memory.home), "TERM": "xterm"}
    printed = subprocess.check_output(command, stderr=terminal, env=environment, text=True)
    os.close(terminal)
    drawn = b""
    with suppress(OSError), os.fdopen(screen, "rb", 0) as file:
        while block := file.read(4096):
            drawn += block
    assert b"of 0:00:03" in drawn
    assert printed.endswith(
        "(captured 2025-03-01 09:00, from its name): nothing new; no speech to keep\n"
    )
    assert CliRunner().invoke(app, ["ingest", str(path), "--again"]).stderr == ""

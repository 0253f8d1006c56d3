"""`lapel sim pendant` in one process, and a whole hub in another."""

import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from lapel.store.intervals import IntervalKind
from lapel_edge.devices import registry
from lapel_edge.service.hub import running_hub
from lapel_sim.scenario import DAY

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)


@pytest.mark.parametrize("version", ["3.0.20", "3.0.21"])
def test_live_and_stored_speech_is_remembered_once_and_muted_time_never(memory, tmp_path, version):
    scene = '[[scenes]]\nname = "{}"\nat = {}\nsay = ["as recorded"]\n'
    hours = {"evening": 9, "afternoon": 10, "office": 11}
    for name in hours:
        (tmp_path / f"{name}.opus").symlink_to(DAY / f"{name}.opus")
    (tmp_path / "scenario.toml").write_text(
        "".join(scene.format(name, f"{hour:02}:00:00") for name, hour in hours.items())
    )
    memory.coverage.mute_range(T0 + timedelta(hours=1.5), T0 + timedelta(hours=3))
    options = f"--port 0 --speed inf --hours --away 20-9000 --drift 3000 --at {T0.isoformat()}"
    command = [sys.executable, "-m", "lapel_edge", "sim", "pendant", tmp_path, *options.split()]
    with subprocess.Popen(
        [*command, "--firmware", version, "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as sim:
        try:
            address = re.search(r"add omi-sim (\S+)`", sim.stderr.readline())[1]
            registry.add(memory, registry.DeviceEntry("pendant", "omi-sim", address, speaker="me"))
            with running_hub(memory) as hub:
                assert sim.stderr.readline().startswith("Connected")
                outcome = json.loads(sim.communicate(timeout=600)[0])
                hub.drain()
        finally:
            sim.kill()
    assert outcome["stored"] > 200
    assert outcome["left"] == 0
    turns = [each for each in memory.records("episodic") if each.event_type == "utterance"]
    (live,) = (turn for turn in turns if "long day" in turn.text.lower())
    (stored,) = (turn for turn in turns if "jazz" in turn.text.lower())
    # Each opens its scene. Uncorrected, the drift would put them 11 s further apart.
    assert abs(stored.at - live.at - timedelta(hours=1)) < timedelta(seconds=1)
    assert len(turns) == 5
    assert not memory.store.intervals.within(IntervalKind.MISSED, live.at, stored.at)

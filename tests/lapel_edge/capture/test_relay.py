"""The Omi app's route and Omi's webhook, through the routes into a real spool."""

import io
import json
import random
import tracemalloc
import wave
from contextlib import closing
from functools import partial
from itertools import cycle

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from lapel import Memory
from lapel.memory import IntervalKind
from lapel_edge.service.key_rotation import rekey
from lapel_edge.spool import mutes
from lapel_edge.spool.arrivals import MAYBE_MUTED
from lapel_edge.spool.segments import Medium
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_edge.web.push import BODY_LIMITS, RELAY_PATH
from lapel_edge.web.wav_upload import ScratchFile
from lapel_sim.playback import Sound
from lapel_sim.players.link import LossyLink
from lapel_sim.players.omi_app import OmiApp
from lapel_web.auth.api_tokens import TokenScope
from tests.support.browsers import PHONE, follow
from tests.support.hubs import SECOND, T0, Machine, SteppedHub, hum, moment, recording, said, turns


def noise(seconds, seed=0):
    """Never zero, and never the same twice."""
    return np.random.default_rng(seed).integers(1, 99, seconds * 16_000, "<i2").tobytes()


def wav(pcm, rate=16_000, channels=1):
    file = io.BytesIO()
    with wave.open(file, "wb") as written:
        written.setparams((channels, 2, rate, 0, "NONE", ""))
        written.writeframes(pcm)
    return file.getvalue()


def form(content):
    return {"data": {"model": "whisper-1"}, "files": {"file": ("audio.wav", content)}}


class Phone:
    def __init__(self, hub):
        self.hub = hub
        self.token = HubLogins(hub.memory).add_token("phone", TokenScope.PUSH)[1]
        self.connect(hub_app(hub.memory, hub.pushes, lambda: True))

    def connect(self, app):
        self.client = TestClient(app, headers={"Authorization": f"Bearer {self.token}"})

    def restart_hub(self):
        self.hub.restart()
        self.connect(hub_app(self.hub.memory, self.hub.pushes, lambda: True))

    def relay(self, at, pcm, status=200):
        self.hub.machine.uptime = at
        answer = self.client.post(RELAY_PATH, **form(wav(pcm)))
        assert answer.status_code == status
        return answer

    def burst(self, at, pcm, key=None):
        for index, start in enumerate(range(0, len(pcm), SECOND)):
            self.hub.machine.uptime = at + index / 10
            answer = self.client.post(
                "/api/v1/audio?sample_rate=16000&uid=u1",
                content=pcm[start : start + SECOND],
                headers={"Idempotency-Key": f"{key}-{index}"} if key else {},
            )
            assert answer.status_code == 202
        return answer.json()


def sound_times(hub):
    """The seconds since T0 in which the spool has sound, by what is on disk."""
    return sorted(
        round(segment.header.at.timestamp() - T0 + chunk.start / SECOND)
        for segment in hub.context.spool.folder.segments(Medium.AUDIO)
        for chunk in segment.chunks()
        if any(segment.read(chunk))
    )


def gaps(hub):
    found = hub.memory.coverage.within(IntervalKind.MISSED)
    return [(g.since.timestamp() - T0, g.until.timestamp() - T0, g.reason) for g in found]


def date_bursts(hub):
    for lane in hub.context.spool.lanes():
        hub.context.recorder.date_bursts(lane, hub.machine.clock.wall() + 60)


class TestApp:
    @pytest.fixture
    def phone(self, hub):
        return Phone(hub)

    def test_a_piece_ends_as_it_arrives_and_the_answer_has_no_words(self, hub, phone):
        assert phone.relay(10, noise(10)).json() == {"text": "", "segments": []}
        phone.relay(20.7, noise(10, 1))
        phone.relay(100, noise(10, 2))
        assert sound_times(hub) == [*range(20), *range(90, 100)]

    def test_the_file_may_be_the_body_and_have_another_rate(self, hub, phone):
        for _ in range(2):
            assert phone.client.post(RELAY_PATH, content=wav(noise(2), 8000)).status_code == 200
        assert hub.seconds_spooled() == pytest.approx(4, abs=0.01)

    @pytest.mark.parametrize("dropped", [0, 3 * SECOND + 640])
    def test_a_resend_is_stored_once_across_a_restart(self, hub, phone, dropped):
        audio = noise(50)
        phone.relay(10, audio[: 10 * SECOND])
        phone.relay(20, audio[: 10 * SECOND])
        phone.restart_hub()
        decoded_anew = noise(1, 7)[: SECOND // 2] + audio[dropped + SECOND // 2 :]
        phone.relay(50, decoded_anew)
        phone.relay(55, audio[: 10 * SECOND])  # a request that had timed out, and was slow
        assert hub.spooled() == audio and sound_times(hub) == list(range(50))

    @pytest.mark.parametrize("level", [0, -1])
    def test_the_same_silence_does_not_make_a_resend(self, hub, phone, level):
        pieces = [hum(10, level), noise(1) + hum(9, level), hum(6, level) + noise(4, 1)]
        for index, piece in enumerate(pieces, 1):
            phone.relay(10 * index, piece)
        assert hub.spooled() == b"".join(pieces)

    def test_a_sound_that_repeats_does_not_make_a_resend(self, hub, phone):
        for index in (1, 2):
            phone.relay(10 * index, noise(8) + noise(2, index))
        assert hub.seconds_spooled() == 20

    def test_a_backlog_that_did_not_fit_is_finished_by_its_resend(self, hub, phone):
        limit, hub.context.spool.limit = hub.context.spool.limit, 40 * SECOND
        phone.relay(90, noise(90), status=507)
        assert gaps(hub) == [(30, 90, "the spool is full")]
        hub.context.spool.limit = limit
        phone.relay(100, noise(90) + noise(10, 1))
        assert sound_times(hub) == list(range(100)) and not gaps(hub)

    def test_a_mute_holds_over_a_backlog_and_its_resend(self, hub, phone):
        mutes.mute(hub.memory, moment(30), 20)
        phone.relay(10, noise(10))
        for at in (70, 80):
            phone.relay(at, noise(60, 1))
        assert sound_times(hub) == [*range(30), *range(53, 70)]

    def test_what_may_have_been_said_in_a_mute_is_a_gap(self, hub, phone):
        mutes.mute(hub.memory, moment(10), 40)
        phone.relay(10, noise(10))
        phone.relay(100, noise(60, 1))  # the microphone slept for 30 s, at some time
        assert sound_times(hub) == [*range(10), *range(83, 100)]
        assert gaps(hub) == [(50, 83, MAYBE_MUTED)]

    def test_the_first_piece_long_after_a_mute_is_kept(self, hub, phone):
        mutes.mute(hub.memory, moment(10), 40)
        phone.relay(10, noise(10))
        phone.relay(500, noise(10, 1))
        assert sound_times(hub) == [*range(10), *range(490, 500)]

    @pytest.mark.parametrize(
        "delays", [[0.6], [1.2, 0.1], [0.1, 1.2], [0.3, 0.3, 12, 2.4], [0.2, 3, 3, 3, 3, 3]]
    )
    def test_no_sample_of_a_mute_is_kept_however_the_network_delays(self, hub, phone, delays):
        mutes.mute(hub.memory, moment(23), 14)
        audio = np.frombuffer(noise(60), "<i2").copy()
        audio[23 * 16_000 : 37 * 16_000] += 1000
        for index, delay in zip(range(6), cycle(delays)):
            piece = audio[index * 160_000 :][:160_000].tobytes()
            phone.relay(10 * index + 10 + delay, piece)
        assert np.count_nonzero(np.frombuffer(hub.spooled(), "<i2") > 1000) == 0
        assert hub.seconds_spooled() > 46 - max(delays) - 5

    def test_the_start_of_a_mute_is_not_kept_after_frames_were_lost(self, hub, phone):
        mutes.mute(hub.memory, moment(15), 60)
        phone.relay(10, noise(10))
        phone.relay(21, noise(4, 1) + hum(6, 2000))
        assert hub.seconds_spooled() == 14

    def test_a_resend_after_the_clock_was_set_is_stored_once(self, home):
        with Memory.open(home / "slow") as memory:
            hub = SteppedHub(memory, Machine(slow=3600, synchronised=False))
            phone = Phone(hub)
            phone.relay(10, noise(10))
            hub.machine.booted, hub.machine.synchronised = T0, True
            hub.context.clock_corrector.check()
            phone.relay(20, noise(10) + noise(10, 1))
            assert hub.seconds_spooled() == pytest.approx(20, abs=0.01)
            hub.close()

    def test_a_resend_is_known_after_new_keys_and_brings_back_no_forgotten_time(self, home):
        machine = Machine()
        with Memory.open(home := home / "rekeyed") as memory:
            phone = Phone(SteppedHub(memory, machine))
            phone.relay(10, noise(10))
            memory.forget(since=moment(0), until=moment(4))
            phone.hub.drain()
            phone.hub.close()
        rekey(home, None)
        with Memory.open(home) as memory:
            phone.hub = hub = SteppedHub(memory, machine)
            phone.restart_hub()
            phone.relay(20, noise(10) + noise(10, 1))
            assert sound_times(hub) == list(range(10, 20))
            hub.close()

    def test_a_backlog_is_not_held_in_memory(self, hub, phone):
        with closing(ScratchFile(hub.pushes.scratch_folder)) as file:
            for seed in range(10):
                file.append(noise(60, seed))
            tracemalloc.start()
            hub.pushes.relayed("phone", file, T0, phone.token, "sender")
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            file._file.seek(0)
            assert noise(1)[:64] not in file._file.read()
        assert peak < file.size / 3 and hub.seconds_spooled() == 600

    @pytest.mark.parametrize(
        ("request_", "status"),
        [
            (form(b"OggS" + bytes(99)), 415),
            (form(wav(noise(1), channels=2)), 415),
            (form(wav(noise(1), rate=5)), 415),
            ({"content": b""}, 415),
            ({"files": {"model": (None, "whisper-1")}}, 400),
            ({"files": [("file", ("a.wav", wav(noise(1))))] * 2}, 400),
            ({"content": b"junk", "headers": {"Content-Type": "multipart/form-data"}}, 400),
            ({"headers": {"Content-Length": str(BODY_LIMITS[RELAY_PATH] + 1)}}, 413),
            ({**form(wav(noise(1))), "headers": {"Authorization": "Bearer wrong"}}, 401),
        ],
    )
    def test_bad_input_is_refused(self, hub, phone, request_, status):
        assert phone.client.post(RELAY_PATH, **request_).status_code == status
        assert not hub.spooled()

    def test_a_day_away_is_in_memory_once_and_outside_the_mute(self, hub, phone):
        day = {0: "breakfast", 3600: "afternoon", 7200: "evening"}
        mutes.mute(hub.memory, moment(3000), 3600)
        link = LossyLink(0.6, drop_every=3595, drop_for=60, chance=random.Random(1))
        app = OmiApp(phone.client, link, partial(setattr, hub.machine, "uptime"))
        sent = app.play(Sound(offset, recording(name)) for offset, name in day.items())
        hub.drain()
        assert sent.failed > 3
        words = said(hub.memory)
        assert [words.count(each) for each in ("passport", "jazz", "chicago")] == [1, 0, 1]
        for turn in turns(hub.memory):
            if "chicago" in turn.text.lower():
                assert abs(turn.at.timestamp() - T0 - 7200) < 15


class TestWebhook:
    @pytest.fixture
    def phone(self, hub):
        return Phone(hub)

    def test_a_burst_ends_when_it_begins_to_arrive(self, hub, phone):
        phone.burst(60, noise(60))
        hub.work()
        phone.restart_hub()
        phone.burst(120.5, noise(60, 1))
        date_bursts(hub)
        assert sound_times(hub) == list(range(120))
        assert hub.spooled() == noise(60) + noise(60, 1)

    def test_a_mute_that_has_ended_holds_over_a_burst(self, hub, phone):
        mutes.mute(hub.memory, moment(5), 10)
        phone.burst(20, noise(20))
        date_bursts(hub)
        assert sound_times(hub) == [*range(5), *range(18, 20)]

    def test_a_retry_is_stored_once_across_a_restart(self, hub, phone):
        first = phone.burst(5, noise(1), key="a")
        phone.restart_hub()
        assert phone.burst(6, noise(1), key="a") == first
        phone.burst(10, noise(1), key="b")
        phone.burst(15, noise(1, 1), key="b")
        assert hub.seconds_spooled() == 3

    def test_the_worker_takes_a_burst_in_once_it_has_ended(self, hub, phone):
        audio = recording("evening")
        phone.burst(100, audio)
        for hub.machine.uptime in (102, 115, 200):
            hub.work()
        assert "chicago" in said(hub.memory) and not hub.spooled()
        assert all(
            moment(100 - len(audio) / SECOND) <= t.at < moment(100) for t in turns(hub.memory)
        )


def test_the_devices_page_gives_settings_that_work(hub, open_page, serve_app):
    site = serve_app(hub_app(hub.memory, hub.pushes, lambda: True))
    page = open_page(HubLogins(hub.memory).login_link(site), PHONE, statuses=[400])
    page.goto(f"{site}/devices")
    page.get_by_text("Connect the Omi app").click()
    for address in (site, "https://hub.example:8700/"):
        page.get_by_label("Where the phone reaches this hub").fill(address)
        follow(page, "Get the settings", "button")
    expect(page.get_by_role("status")).to_contain_text("Send raw audio to Omi")
    settings = json.loads(page.locator("#app-settings").inner_text())
    assert settings["url"] == f"https://hub.example:8700{RELAY_PATH}"
    with httpx.Client(base_url=site, headers=settings["headers"], trust_env=False) as client:
        assert client.post(RELAY_PATH, **form(wav(noise(1)))).status_code == 200
        assert not client.get("/api/v1/memories").is_success
    assert hub.seconds_spooled() == 1

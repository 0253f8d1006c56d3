"""Pushes from several tokens, through the routes into a real spool."""

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from lapel_edge.devices.jpegs import to_jpeg
from lapel_edge.spool.segments import Medium
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from tests.support.hubs import T0, hum, moment


@pytest.fixture
def push(hub):
    def post(token, path, content):
        client = TestClient(hub_app(hub.memory, hub.pushes, lambda: True))
        headers = {"Authorization": f"Bearer {token}"}
        answer = client.post(f"/api/v1/{path}", content=content, headers=headers)
        assert answer.status_code == 202
        return answer.json()

    return post


@pytest.fixture
def tokens(hub):
    return [HubLogins(hub.memory).add_token(name)[1] for name in ("one", "two")]


@pytest.mark.parametrize("source", ["", "&source=kitchen"])
def test_two_tokens_keep_their_audio_of_one_time_and_a_resend_is_kept_once(
    hub, push, tokens, source
):
    path = f"audio?sample_rate=16000&at={T0 - 60}{source}"
    for _ in range(2):
        for level, token in enumerate(tokens, 1):
            push(token, path, hum(2, level))
    assert hub.spooled() == hum(2, 1) + hum(2, 2)
    hub.drain()
    hub.restart()
    for token in tokens:
        push(token, path, hum(2))
    assert not hub.spooled()


def test_a_new_token_is_not_taken_for_a_revoked_one_of_its_name_or_for_a_device(hub, push):
    logins, path = HubLogins(hub.memory), f"audio?sample_rate=16000&at={T0}&source=pin"
    hub.play(hum(2))
    for _ in range(2):
        push(logins.add_token("pin")[1], path, hum(2))
        logins.revoke("pin")
        assert hub.seconds_spooled() >= 2
        hub.drain()


def test_two_tokens_keep_their_frames_of_one_time(hub, push, tokens):
    jpeg = to_jpeg(Image.new("RGB", (64, 48)))
    for token in tokens * 2:
        push(token, f"frames?at={T0 - 60}", jpeg)
    assert len(hub.context.spool.folder.files(Medium.FRAME)) == 2


def test_live_audio_follows_only_its_own_tokens(hub, push, tokens):
    def placed(token):
        return push(token, "audio?sample_rate=16000", hum(5))["at"]

    first = moment(-5).astimezone(hub.memory.settings.zone).isoformat()[:19]
    assert [placed(token)[:19] for token in tokens] == [first, first]
    assert len(hub.context.spool.lanes()) == 2

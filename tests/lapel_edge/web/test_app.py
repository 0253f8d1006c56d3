"""The hub's own app: its tokens, its push routes, and what only it can show."""

import html
import io
import itertools
import re
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from lapel import Memory, Turn
from lapel.settings import CaptureSettings, Settings
from lapel.store.intervals import FOREVER, Interval, IntervalKind
from lapel.types.inputs import Sighting
from lapel.write.moments import mark
from lapel_edge.capture.source import PushResult
from lapel_edge.devices.jpegs import to_jpeg
from lapel_edge.spool.queue import SpoolFullError
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_edge.web.push import AUDIO_PATH, BODY_LIMITS
from lapel_web.auth.api_tokens import TokenScope
from lapel_web.views import timeline

NOON = datetime(2026, 3, 3, 12, tzinfo=UTC)
JPEG = to_jpeg(Image.effect_noise((64, 48), 50).convert("RGB"))
HUGE = JPEG.replace(struct.pack(">HH", 48, 64), struct.pack(">HH", 9000, 9000))
AUDIO = "/audio?sample_rate=16000"


class Tap:
    """Stands where the spool would, to show what the routes pass on. It can be full."""

    def __init__(self):
        self.calls, self.full = [], False

    def audio(self, source, content, at=None, sender=None):
        if self.full:
            raise SpoolFullError("the spool is full")
        self.calls.append((source, content, at))
        return PushResult(at or NOON, False)

    frame = audio


@pytest.fixture
def tap():
    return Tap()


@pytest.fixture
def logins(memory):
    return HubLogins(memory)


@pytest.fixture
def app(memory, tap):
    return hub_app(memory, tap, lambda: True)


def client(app, token):
    return TestClient(app, "http://testserver/api/v1", headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def api(app, logins):
    return client(app, logins.add_token()[1])


@pytest.fixture
def browser(app, logins):
    browser = TestClient(app)
    assert browser.get(logins.login_link("http://testserver")).url.path == "/"
    return browser


@pytest.mark.parametrize("rate", [8_000, 11_025, 16_000, 44_100, 48_000])
def test_pieces_at_any_rate_join_with_no_click_and_no_drift(api, tap, rate):
    def tone(rate):
        return 9000 * np.sin(2 * np.pi * 440 * np.arange(3 * rate) / rate)

    cuts = [0, 1, 8, *range(1001, 3 * rate, rate // 3 + 1), 3 * rate]
    for start, end in itertools.pairwise(cuts):
        for uid, sign in (("a", 1), ("b", -1)):
            pcm = (sign * tone(rate)[start:end]).astype("<i2").tobytes()
            assert (
                api.post(f"/audio?sample_rate={rate}&source={uid}", content=pcm).status_code == 202
            )
    heard = np.frombuffer(b"".join(pcm for source, pcm, _ in tap.calls if source == "a"), "<i2")
    assert 48_000 - 40 <= len(heard) <= 48_000
    assert np.abs(heard - tone(16_000)[: len(heard)])[50:].max() < 50


@pytest.mark.parametrize("at", ["2026-03-03T13:00:00+01:00", "2026-03-03T12:00Z", "1772539200.0"])
def test_a_push_may_name_its_source_and_its_time(api, tap, at):
    answer = api.post(f"/frames?source=door&at={at}", content=JPEG)
    assert (answer.status_code, tap.calls) == (202, [("door", JPEG, NOON)])
    assert datetime.fromisoformat(answer.json()["at"]) == NOON


@pytest.mark.parametrize(
    ("path", "body", "status", "advice"),
    [
        ("/audio", b"\0\0", 400, "sample_rate"),
        ("/audio?sample_rate=0", b"\0\0", 400, "sample_rate"),
        (AUDIO, b"", 400, "empty"),
        (AUDIO, b"\0\0\0", 400, "odd"),
        (AUDIO, b"RIFF\0\0\0\0WAVEfmt ", 415, "lapel ingest"),
        (f"{AUDIO}&source=a%0Ab", b"\0\0", 400, "source"),
        (f"{AUDIO}&at=soon", b"\0\0", 400, "at:"),
        (f"{AUDIO}&at=12", b"\0\0", 400, "clock is not set"),
        ("/frames", b"GIF89a", 400, "not a JPEG"),
        ("/frames", JPEG[:-300], 400, "cut short"),
        ("/frames", HUGE, 400, "megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_explained_and_not_kept(api, tap, path, body, status, advice):
    answer = api.post(path, content=body)
    assert (answer.status_code, tap.calls) == (status, [])
    assert advice in answer.json()["detail"]


def test_only_pushes_may_be_large_and_the_token_comes_first(app, api, tap):
    assert api.post(AUDIO, content=bytes(5 * 60 * 32_000)).status_code == 202
    assert api.patch("/memories/x", content=bytes(2_000_000)).status_code == 413
    too_long = {"Content-Length": str(BODY_LIMITS[AUDIO_PATH] + 2)}
    assert api.post(AUDIO, content=b"\0\0", headers=too_long).status_code == 413
    assert client(app, "wrong").post("/audio", content=b"\0", headers=too_long).status_code == 401


def test_a_full_spool_says_when_to_try_again(api, tap):
    tap.full = True
    for answer in (api.post(AUDIO, content=b"\0\0"), api.post("/frames", content=JPEG)):
        assert (answer.status_code, answer.headers["Retry-After"]) == (507, "30")


def test_a_push_only_token_reads_nothing_and_can_be_revoked(app, logins, tap, memory):
    (turn,) = memory.add("Lunch is at one")
    esp32 = client(app, secret := logins.add_token("esp32", TokenScope.PUSH)[1])
    assert esp32.post(AUDIO, content=b"\0\0").json()["source"] == "esp32"
    one = f"/memories/{turn.id}"
    for path in ("/memories", "/search?q=a", "/ask?q=a", "/gaps", one, f"{one}/thumbnail"):
        assert esp32.get(path).status_code == 401
    assert esp32.delete(one).status_code == 401
    assert TestClient(app).get(f"/login/{secret}").status_code == 403
    assert secret not in str(memory.store.database.rows("SELECT * FROM tokens"))
    logins.revoke("esp32")
    assert esp32.post(AUDIO, content=b"\0\0").status_code == 401


def test_the_owner_sees_private_records_and_never_a_vault_value(app, logins, browser, memory):
    api = client(app, logins.add_token(private=True)[1])
    memory.add(["I am allergic to peanuts.", "The door code is 48-21."])
    listed = api.get("/memories").json()["items"]
    assert {"core", "vault"} <= {each["kind"] for each in listed}
    asked = ["/search?q=door code", "/ask?q=What is the door code?"]
    answers = [*map(api.get, asked), browser.get("/search?q=What is the door code?")]
    for path in (f"/memories/{each['id']}" for each in listed):
        answers += [api.get(path), api.get(f"{path}/history"), browser.get(path)]
    assert all(each.status_code == 200 and "48-21" not in each.text for each in answers)


def test_the_hub_has_its_own_cookie_and_advice(browser, logins):
    assert list(browser.cookies) == ["lapel_hub_session"]
    assert "lapel sync" not in browser.get("/").text
    assert browser.post("/api/v1/frames", content=JPEG).status_code == 401
    logins.revoke("browsers")
    assert "<pre>lapel login-link</pre>" in browser.get("/").text


def minutes(start, end, *about):
    return Interval(*(NOON + timedelta(minutes=each) for each in (start, end)), *about)


def test_each_gap_and_mute_is_on_one_page_in_its_place(api, browser, memory, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE_SIZE", 1)
    add = memory.store.intervals.add
    add(IntervalKind.MISSED, minutes(-30, -20, "pendant", "out of reach"))
    memory.add(Turn("Good morning", at=NOON))
    add(IntervalKind.MISSED, minutes(10, 25, "door", "the spool is full"))
    mark(memory.store, NOON + timedelta(minutes=20))
    add(IntervalKind.MUTED, Interval(NOON + timedelta(minutes=30), FOREVER))
    add(
        IntervalKind.MUTED,
        Interval(FOREVER - timedelta(days=2), FOREVER - timedelta(days=1), "later"),
    )
    seen, query = [], "/timeline"
    while query:
        page = browser.get(html.unescape(query)).text
        seen += re.findall(
            r"(?<=<strong>)Muted|Marked this|door: the spool|Good morning|pendant: out", page
        )
        query = "".join(re.findall(r'rel="next" href="([^"]+)', page))
    assert seen == ["Muted", "Marked this", "door: the spool", "Good morning", "pendant: out"]
    gaps = api.get("/gaps?since=2026-03-03T12:00:00Z&until=2026-03-04T00:00:00Z").json()["items"]
    assert [(gap["kind"], gap["source"], bool(gap["until"])) for gap in gaps] == [
        ("muted", "", False),
        ("missed", "door", True),
    ]


def test_the_timeline_shows_quiet_hours_and_today_how_complete_it_is(home, tap):
    capture = CaptureSettings(quiet_hours="22:30-07:00")
    home.mkdir()
    Settings(timezone="Asia/Tokyo", capture=capture).save(home)
    with Memory.open(home, clock=lambda: NOON) as memory:
        browser = TestClient(hub_app(memory, tap, lambda: True))
        today = browser.get(HubLogins(memory).login_link("http://testserver")).text
        assert "Complete up to 21:00" in today
        page = browser.get("/timeline").text
    quiet = re.findall(r">([\d:]+)</time>[^/]*Muted</strong> until (.*)", page)
    assert quiet == [("22:30", "4 Mar 2026, 07:00"), ("00:00", "07:00")]


def test_a_thumbnail_needs_a_login_and_goes_with_its_sighting(app, api, browser, memory):
    Image.new("RGB", (32, 24)).save(webp := io.BytesIO(), "WEBP")
    (seen,) = memory.see([Sighting("Pool closed", NOON, thumbnail=webp.getvalue())])
    (path,) = re.findall(r'src="(/memories/[^"]+)', browser.get("/timeline").text)
    for answer in (browser.get(path), api.get(path)):
        assert (answer.content, answer.headers["content-type"]) == (webp.getvalue(), "image/webp")
    assert TestClient(app).get(path).url.path == "/login"
    memory.forget(seen.id)
    assert api.get(path).status_code == 404

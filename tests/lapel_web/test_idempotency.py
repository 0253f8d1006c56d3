"""Forms that are sent twice. `browser/test_double_tap.py` taps the real ones."""

import re
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import cycle
from types import SimpleNamespace

import pytest
from fastapi.responses import HTMLResponse, Response
from fastapi.testclient import TestClient

from lapel_cloud.accounts.directory import Directory
from lapel_web.app import bare_app
from lapel_web.auth.form_receipts import KEPT, LocalReceipts
from lapel_web.pages.render import templates
from lapel_web.server.middleware import MAX_BODY

FORM = {"once": "0" * 32}


@pytest.fixture(params=["hub", "cloud", "postgresql"])
def site(request, tmp_path):
    """Each request to a cloud goes to the other of two servers."""
    site = SimpleNamespace(now=datetime(2026, 3, 3, tzinfo=UTC), made=[], gate=threading.Event())
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    count = 2 * (request.param != "hub")
    site.clouds = [Directory(tmp_path, database=url, clock=lambda: site.now) for _ in range(count)]
    receipts = [each.form_receipts for each in site.clouds] or [LocalReceipts(lambda: site.now)]

    def act(how: str):
        site.made.append(secret := secrets.token_hex())
        assert site.gate.wait(20) and how != "crash"
        if how == "download":
            return Response(secret, headers={"Content-Disposition": "attachment"})
        page = HTMLResponse(f"<body>{secret}</body>")
        page.set_cookie("lapel_session", "new")
        return page

    apps = [bare_app(on_hub=False, ready=bool, receipts=each) for each in receipts]
    for app in apps:
        app.post("/{how}")(act)
    turns = cycle(apps)
    site.client = lambda session="old": TestClient(
        next(turns), headers={"Cookie": f"lapel_session={session}"}, raise_server_exceptions=False
    )
    site.gate.set()
    yield site
    for each in site.clouds:
        each.close()


def test_taps_that_overlap_get_one_answer_which_is_kept_sealed(site):
    site.gate.clear()
    threading.Timer(0.5, site.gate.set).start()
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: site.client().post("/act", data=FORM), range(4)))
    (secret,) = site.made
    assert all(secret in each.text and each.cookies["lapel_session"] == "new" for each in answers)
    for cloud in site.clouds:
        (sealed,) = cloud.database.column("SELECT sealed FROM form_receipts")
        assert sealed and secret.encode() not in sealed


def test_an_answer_goes_to_its_own_browser_until_it_is_shown_or_old(site):
    def runs(session="old", **fields):
        before = len(site.made)
        site.page = site.client(session).post("/act", data=FORM | fields).text
        return len(site.made) - before

    assert [runs(), runs("another"), runs("new"), runs(text="more"), runs()] == [1, 1, 0, 1, 0]
    site.client().get(re.search(r"/shown/\w+", site.page)[0])
    assert [runs(), runs()] == [1, 0]
    site.now += KEPT + timedelta(seconds=1)
    assert runs() == 1


def test_a_form_with_a_file_acts_once(site):
    for _ in range(2):
        site.client().post("/act", data=FORM, files={"file": b"words"})
    assert len(site.made) == 1


def test_a_crash_a_download_and_too_long_a_body_keep_nothing(site):
    for how, status in (("crash", 500), ("download", 200)) * 2:
        assert site.client().post(f"/{how}", data=FORM).status_code == status
    assert site.client().post("/act", data=FORM | {"text": "x" * MAX_BODY}).status_code == 413
    assert len(site.made) == 4


def test_every_form_is_made_by_the_macro_that_gives_it_its_random_field():
    sources = {e: templates.loader.get_source(templates, e)[0] for e in templates.list_templates()}
    posting = [name for name, text in sources.items() if re.search(r"(?i)method=.?post", text)]
    assert posting == ["forms.html"]

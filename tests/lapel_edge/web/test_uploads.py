"""Files and sound from the Record page, without a browser: durability, limits and forgetting."""

import io
import zipfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from lapel import Memory
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.restore import restore
from lapel.memory import IntervalKind
from lapel_edge.pipeline.upload_job import UploadJob
from lapel_edge.service.key_rotation import rekey
from lapel_edge.spool.uploads import MAX_UPLOAD_BYTES
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from tests.support import spoken
from tests.support.calendars import calendar, event
from tests.support.forensics import files_under
from tests.support.hubs import T0, SteppedHub, hum, moment, said, turns

ID = "a" * 32
TALK = b"Ana: Is the ferry on time?\nBen: It leaves from Zanzibar at nine.\nAna: Good, thanks.\n"


@pytest.fixture
def memory(home):
    with Memory.open(home) as memory:
        yield memory


def browser(memory, feeds=None):
    job = UploadJob(memory)
    client = TestClient(hub_app(memory, feeds, lambda: True, job))
    client.get(HubLogins(memory).login_link("http://testserver"))
    client.headers["CSRF"] = client.get("/record/state").json()["csrf"]
    return client, job


def send(client, content, name="talk.txt", id=ID, **options):
    query = {"id": id, "name": name, "modified": T0}
    return client.post("/record/files", params=query, content=content, **options)


def take_in(job, id=ID):
    job.tick(lambda: False)
    return job.status(id)


def test_an_accepted_file_is_sealed_and_outlives_a_restart_and_new_keys(home):
    with Memory.open(home) as memory:
        client, job = browser(memory)
        assert [send(client, TALK, "quokka.txt").status_code for _ in range(2)] == [202, 202]
        assert len(job.uploads.waiting()) == 1
    for path, content in files_under(home).items():
        assert b"Zanzibar" not in content and b"quokka" not in content + bytes(path)
    rekey(home, None)
    with Memory.open(home) as memory:
        assert take_in(job := UploadJob(memory)).message == "1 conversation, 3 turns"
        assert said(memory).count("zanzibar") == 1 and not job.uploads.waiting()
        assert {turn.ref for turn in turns(memory)} == {"quokka.txt"}


def test_a_waiting_file_and_a_forgetting_outlive_a_restore(home, tmp_path):
    with Memory.open(home) as memory:
        memory.add("My friend Ben lives in Berlin.")
        made = back_up(memory, tmp_path / "backups")
        send(browser(memory)[0], TALK)
        memory.forget(person="Ben")
    restore(made.backup.path, made.new_key, home, replace=True)
    with Memory.open(home) as memory:
        take_in(UploadJob(memory))
        assert "ferry" in said(memory) and "zanzibar" not in said(memory)


def test_a_recording_is_dated_by_its_name_goes_on_after_a_stop_and_is_stored_once(memory):
    sound = (Path(spoken.__file__).parent / "passport.opus").read_bytes()
    client, job = browser(memory)
    send(client, sound, "2025-03-01 09.30.00Z.opus")
    job.tick(lambda: job.status(ID).state == "reading")
    assert job.uploads.waiting()
    assert take_in(job).at.timestamp() == spoken.T0.timestamp() + 1800
    send(client, sound, "2025-03-01 09.30.00Z.opus", "b" * 32)
    assert take_in(job, "b" * 32).message == "taken in before"
    assert said(memory).count("passport") == 1


def test_an_archive_is_opened_and_a_changed_text_replaces_its_earlier_version(memory):
    client, job = browser(memory)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("talk.txt", TALK)
    send(client, packed.getvalue(), "../../export.zip")
    assert take_in(job).state == "done" and "zanzibar" in said(memory)
    rules = "The bins go out on {}. The stairs are swept weekly. Bikes stay in the yard."
    for id, day in (("b", "Monday"), ("c", "Friday")):
        send(client, rules.format(day).encode(), "rules.txt", id * 32)
        take_in(job)
    stored = " ".join(each.text for each in memory.records("resource"))
    assert "Friday" in stored and "Monday" not in stored


def test_someone_forgotten_while_a_file_waits_is_not_brought_back(memory):
    memory.add("My friend Ben lives in Berlin.")
    client, job = browser(memory)
    send(client, TALK)
    memory.forget(person="Ben")
    take_in(job)
    assert "ferry" in said(memory) and "zanzibar" not in said(memory)


def test_a_calendar_follows_its_next_version_without_someone_forgotten_meanwhile(memory):
    memory.add("My friend Ben lives in Berlin.")
    client, job = browser(memory)
    send(client, calendar(event("l", "Lunch with Ben"), event("r", "Review")), "work.ics")
    memory.forget(person="Ben")
    assert take_in(job).message == "2 events"
    assert [each.text for each in memory.records()] == ["Review"]
    send(client, calendar(event("s", "Standup")), "work.ics", "b" * 32)
    take_in(job)
    assert [each.text for each in memory.records()] == ["Standup"]


def test_an_old_or_protected_word_file_is_told_what_to_do(memory):
    client, job = browser(memory)
    send(client, bytes.fromhex("d0cf11e0a1b11ae1") + bytes(2000), "lease.docx")
    assert "without a password" in take_in(job).message


def test_bad_files_and_requests_are_refused_clearly(memory):
    client, job = browser(memory)
    large = send(client, b"x", headers={"Content-Length": str(MAX_UPLOAD_BYTES + 1)})
    assert large.status_code == 413 and "256 MB" in large.json()["detail"]
    assert send(client, TALK, id="../x").status_code == 400
    assert send(client, TALK, headers={"CSRF": ""}).status_code == 403
    assert client.get("/record/files", params={"id": ID}).status_code == 404
    send(client, b"", "")
    assert take_in(job).message == "the file is empty"
    client.cookies.clear()
    assert send(client, TALK, id="b" * 32, follow_redirects=False).status_code == 303
    assert not job.uploads.waiting()


def test_a_day_of_resent_pieces_is_spooled_once_outside_the_mute_with_its_gap(memory):
    hub = SteppedHub(memory)
    client, _ = browser(memory, hub.pushes)
    memory.coverage.mute_range(moment(-7195), moment(-3595))
    pieces = [(-7200, 10), (-7200, 20), (-5000, 20), (-3600, 10), (-3600, 10), (-3590, 5)]
    for start, seconds in pieces:
        query = {"take": ID, "at": T0 + start, "missed": 30 * (start == -7200)}
        assert client.post("/record/audio", params=query, content=hum(seconds)).status_code == 202
    assert hub.seconds_spooled() == 5 + 5 + 5
    (gap,) = memory.coverage.within(IntervalKind.MISSED)
    assert (gap.since, gap.until) == (moment(-7230), moment(-7200))
    hub.close()

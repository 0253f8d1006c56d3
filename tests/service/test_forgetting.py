"""Forgetting a person reaches what waits in the spool, with the real models."""

import io
from datetime import timedelta

import pytest
from PIL import Image, ImageDraw, ImageFont
from typer.testing import CliRunner

from lapel import Document, Memory, Turn, pending_erasures
from lapel_bridge import Frame
from lapel_edge.cli import app
from lapel_edge.voices.roster import Roster
from tests.edge.voiced import FRIEND, NOON, enrol, hear
from tests.forensics import hub_pages
from tests.hubs import hum, moment, recording, said, turns
from tests.service.test_obeying import speech


def keys(hub):
    return list(hub.parts.spool.folder.path.glob("*.erasure"))


def test_it_covers_what_was_accepted_before_and_leaves_no_name(hub, home):
    hub.pushes.audio("phone", speech("sister", "passport"))
    with Memory.open(home) as other:
        other.forget(person="Emily")
    assert b"emily" not in hub_pages(home)
    hub.restart()
    hub.drain()
    assert "passport" in said(hub.memory) and len(turns(hub.memory)) == 1
    assert not keys(hub)
    assert b"emily" not in hub_pages(home) and b"chicago" not in hub_pages(home)


def test_speech_in_the_workers_hands_goes_and_what_is_said_afterwards_stays(hub):
    hub.play(speech("sister"), work=True)
    assert not turns(hub.memory)
    hub.memory.forget(person="Emily")
    forgotten = moment(hub.machine.uptime)
    hub.play(speech("sister"))
    hub.drain()
    (turn,) = turns(hub.memory)
    assert turn.at > forgotten


def test_an_alias_that_only_erased_facts_explained_still_counts(hub):
    hub.memory.add(Turn("My sister Emily is a nurse.", at=moment(-9000)))
    hub.pushes.audio("phone", speech("sister"))
    hub.memory.forget(person="my sister")
    (pending,) = pending_erasures.covering(
        hub.memory.store, pending_erasures.spooled(hub.memory.store)
    )
    assert "Emily" in pending.person.spellings
    hub.drain()
    assert not hub.memory.records(outdated=True)


def test_what_they_said_goes_though_their_voice_was_forgotten_with_them(hub):
    enrol(hub.memory)
    earlier = hear(hub.memory, *FRIEND, at=NOON - timedelta(days=1))
    Roster(hub.memory).name(earlier[0].speaker, "Ana")
    hub.pushes.audio("phone", recording("cafe") + speech("passport"))
    hub.memory.forget(person="Ana")
    hub.drain()
    assert "passport" in said(hub.memory)
    assert "library" not in said(hub.memory) and "shellfish" not in said(hub.memory)


def test_a_waiting_document_is_covered(hub):
    feed = hub.feed()
    for ref, text in {"a.txt": "Emily has the spare key.", "b.txt": "The lease ends."}.items():
        feed.put_recorded(Document(text, "Note", at=moment(-9)), ref)
    feed.commit()
    hub.memory.forget(person="Emily")
    hub.drain()
    assert {each.ref for each in hub.memory.records()} == {"b.txt"}


def sign(text):
    picture, jpeg = Image.new("RGB", (640, 240), "white"), io.BytesIO()
    ImageDraw.Draw(picture).text((30, 80), text, "black", ImageFont.load_default(56))
    picture.save(jpeg, "JPEG")
    return jpeg.getvalue()


def test_a_waiting_frame_is_covered_and_a_later_one_is_not(hub, home):
    def look(camera, text):
        hub.feed(camera).put(Frame(moment(hub.machine.uptime), sign(text)))
        hub.feed(camera).flush()
        hub.machine.uptime += 600

    look("door", "Parcel for Emily")
    look("street", "Bakery open daily")
    hub.memory.forget(person="Emily")
    hub.drain()
    assert {each.ref for each in hub.memory.records("episodic")} == {"street"}
    assert b"emily" not in hub_pages(home) and not keys(hub)
    look("hall", "Parcel for Emily")
    hub.drain()
    assert any("emily" in each.text.lower() for each in hub.memory.records())


@pytest.mark.parametrize(("option", "kept"), [("--yes", 1), ("--dry-run", 0)])
def test_the_command_covers_a_person_who_is_only_in_the_spool(hub, home, option, kept):
    hub.pushes.audio("phone", hum(1))
    command = ["forget", "--person", "Emily", option]
    assert CliRunner().invoke(app, command, env={"LAPEL_HOME": str(home)}).exit_code == 0
    assert len(keys(hub)) == kept


def test_it_waits_for_what_was_set_aside_and_ends_when_that_is_discarded(hub):
    hub.memory.forget(person="Emily")
    assert not keys(hub), "nothing waited"
    hub.pushes.audio("phone", hum(1))
    spool = hub.parts.spool
    spool.remove(spool.waiting(*spool.lanes()), aside=True)
    hub.memory.forget(person="Emily")
    hub.upkeep.tick()
    assert keys(hub)
    spool.folder.aside.files()[0].unlink()
    hub.upkeep.tick()
    assert not keys(hub)

"""Forgetting a person reaches what waits in the spool, with the real models."""

import io
import sys
from datetime import timedelta

import pytest
from PIL import Image, ImageDraw, ImageFont
from typer.testing import CliRunner

from lapel import Document, Memory, Turn
from lapel.memory.erasures import Erasures
from lapel.store.rows import micros
from lapel.sync import forget_holds
from lapel.sync.messages import ForgetRequest
from lapel.write import pending_erasures
from lapel_bridge import Audio, Frame
from lapel_edge.cli import app
from lapel_edge.devices import registry
from lapel_edge.devices.registry import DeviceEntry
from lapel_edge.voices.roster import Roster
from tests.lapel_edge.pipeline.test_voice_commands import speech
from tests.support.forensics import hub_pages
from tests.support.hubs import hum, moment, recording, said, turns
from tests.support.voices import FRIEND, NOON, enrol, hear


def keys(hub):
    return list(hub.context.spool.folder.path.glob("*.erasure"))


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


def hand_over(hub, text, ref, at=-9):
    hub.feed().put_recorded(Document(text, "Note", at=moment(at)), ref)
    hub.feed().commit()


def texts(hub):
    return {each.text for each in hub.memory.records("resource")}


@pytest.mark.parametrize("killed", [False, True])
def test_a_waiting_document_whose_name_is_masked_is_covered(hub, monkeypatch, killed):
    hand_over(hub, "Emily has the spare key.", "/in/door code 4821.txt")
    hub.memory.forget(person="Emily")
    if killed:
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(Erasures, "forget_among", lambda *_: sys.exit())
            hub.drain()
        hub.restart()
    hub.memory.add_document(Document("Emily is back in May.", "Later", ref="later.txt"))
    hub.drain()
    assert texts(hub) == {"Emily is back in May."}


def test_a_changed_document_is_covered_and_its_later_namesake_is_not(hub):
    hand_over(hub, "The lease ends in May. The rent is due.", "/in/a.txt")
    hub.drain()
    hand_over(hub, "The lease ends in May. Emily has the key. The rent is due.", "/in/a.txt")
    hub.memory.forget(person="Emily")
    hub.memory.add_document(Document("Emily is back in May.", "Later", ref="a.txt"))
    hub.drain()
    assert {each for each in texts(hub) if "Emily" in each} == {"Emily is back in May."}


PENDANT = DeviceEntry("pin", "omi", "C4:7A:10:2B:9E:51")


def forget_in_the_cloud(memory):
    request = ForgetRequest(id="a" * 32, asked=micros(moment(0)), what="person", subject="Emily")
    forget_holds.take(memory.store, [request], ())
    memory.confirm_request(request.id)


@pytest.mark.parametrize("forget", [lambda m: m.forget(person="Emily"), forget_in_the_cloud])
def test_it_covers_what_a_pendant_still_held_until_that_is_collected(hub, home, forget):
    registry.add(hub.memory, PENDANT)
    forget(hub.memory)
    hub.machine.uptime += 7200
    feed = hub.feed()
    feed.collected(moment(-1))
    pending_erasures.drop_finished(hub.memory.store)
    for at in (-3600, 3600):
        feed.put_recorded(Audio(moment(at), speech("sister")), recording="away")
    feed.commit()
    feed.collected(feed.now())
    pending_erasures.drop_finished(hub.memory.store)
    hub.restart()
    hub.drain()
    (turn,) = turns(hub.memory)
    assert turn.at > moment(0) and not keys(hub)


def test_it_covers_a_watched_folder_until_the_folder_is_removed(hub, tmp_path):
    registry.add(hub.memory, DeviceEntry("pin", "folder", str(tmp_path / "in")))
    hub.memory.forget(person="Emily")
    hand_over(hub, "Emily has the spare key.", "/in/a.txt")
    hand_over(hub, "Emily is back in May.", "/in/b.txt", at=9)
    hub.drain()
    assert texts(hub) == {"Emily is back in May."} and keys(hub)
    registry.remove(hub.memory, "pin")
    hub.upkeep.tick()
    assert not keys(hub)


def test_the_command_covers_a_pendant_that_an_earlier_release_added(hub, home):
    registry.add(hub.memory, PENDANT)
    hub.memory.store.drop_meta(pending_erasures.STORING)
    CliRunner().invoke(app, ["forget", "--person", "Emily", "--yes"], env={"LAPEL_HOME": str(home)})
    assert keys(hub)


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
    spool = hub.context.spool
    spool.remove(spool.waiting(*spool.lanes()), aside=True)
    hub.memory.forget(person="Emily")
    hub.upkeep.tick()
    assert keys(hub)
    spool.folder.aside.files()[0].unlink()
    hub.upkeep.tick()
    assert not keys(hub)

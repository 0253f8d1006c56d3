"""What a restore keeps of the hub that it replaces, and the ledger of a restored hub."""

from contextlib import closing

import numpy as np
import pytest

from lapel import Document, Memory, Turn
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.restore import restore
from lapel_edge.devices import registry
from lapel_edge.service.key_rotation import rekey
from lapel_edge.voices.print_store import VoiceBook
from lapel_edge.voices.prints import VoicePrint
from lapel_edge.voices.roster import Roster
from lapel_edge.voices.undo import undo
from tests.lapel_edge.cli.test_commands import lapel
from tests.support.hubs import SteppedHub, moment

__all__ = ["lapel"]

VOICE = VoicePrint(np.ones(256, "f4") / 16, 5.0)


@pytest.fixture
def backup(home, usb):
    with Memory.open(home) as memory:
        memory.add(["Tom lives in Leeds", "Cleo works at Siemens"])
        memory.set_name("Tove")
        book = VoiceBook(memory)
        book.add_turn(id := memory.add(Turn("The train leaves at noon", "Ana"))[0].id, VOICE)
        book.recognise_by(book.of([id]))
        book.add_wearer([VOICE])
        registry.add(memory, registry.DeviceEntry("desk", "microphone"))
        made = back_up(memory, usb)
    return made.backup.path, made.new_key


def forget(home, person):
    with Memory.open(home) as memory:
        memory.forget(person=person)


def people(home):
    with Memory.open(home) as memory:
        words = " ".join(each.text for each in memory.records())
    return [name for name in ("Tom", "Cleo", "Emily") if name in words]


@pytest.mark.parametrize("second", ["new", "home"])
def test_a_restored_hub_keeps_a_ledger_beside_its_backup(backup, home, tmp_path, second):
    restore(*backup, first := home if second == "home" else tmp_path / "new", replace=True)
    forget(first, "Tom")
    restore(*backup, tmp_path / "newer")
    assert people(tmp_path / "newer") == ["Cleo"]
    forget(tmp_path / "newer", "Cleo")
    restore(*backup, tmp_path / "newest")
    assert people(tmp_path / "newest") == []


@pytest.mark.parametrize("real", ["original", "restored"])
def test_a_trial_counts_for_nothing_once_the_real_hub_is_used(backup, home, tmp_path, real):
    if real == "restored":
        restore(*backup, home := tmp_path / "real")
    restore(*backup, trial := tmp_path / "trial")
    assert people(home) == ["Tom", "Cleo"]
    forget(home, "Cleo")
    forget(trial, "Tom")
    restore(*backup, tmp_path / "new")
    assert people(tmp_path / "new") == ["Tom"]


def test_a_trial_counts_for_nothing_when_the_real_hub_is_replaced(backup, home, tmp_path):
    restore(*backup, trial := tmp_path / "trial")
    forget(trial, "Tom")
    restore(*backup, home, replace=True)
    assert people(home) == ["Tom", "Cleo"]


@pytest.mark.parametrize("rotated", [False, True])
def test_privacy_decisions_outlive_the_replaced_store(backup, home, rotated):
    with Memory.open(home) as memory:
        memory.set_name("Zora Quill")
        memory.add("Say blue harbour lantern at the gate")
        memory.move_to_vault("blue harbour lantern")
        registry.remove(memory, "desk")
    (home / "settings.toml").write_text(settings := '[sync]\nkinds = "none"')
    if rotated:
        rekey(home, None)
    restored = restore(*backup, home, replace=True)
    assert restored.unused_settings.read_text() == ""
    assert {(each / "settings.toml").read_text() for each in (home, restored.aside)} == {settings}
    with Memory.open(home) as memory:
        said = memory.add(Turn("Zora Quill will chair it. Just say blue harbour lantern", "Bob"))
        assert said[0].text == "[me] will chair it. Just say [vault: password]"
        assert len(memory.vault_entries()) == 1 and registry.added(memory) == []
        assert [each.object for each in memory.records("core")] == ["Zora Quill"]


def test_deleted_voice_prints_stay_deleted(backup, home, usb, tmp_path):
    with Memory.open(home) as memory:
        assert VoiceBook(memory).drop(None, wearer=True) == 2
    restore(*backup, tmp_path / "new")
    with Memory.open(tmp_path / "new") as memory:
        book = VoiceBook(memory)
        assert not (book.named() or book.wearer())
        book.add_wearer([VOICE])
        later = back_up(memory, usb).backup.path
    restore(later, backup[1], tmp_path / "newer")
    with Memory.open(tmp_path / "newer") as memory:
        assert VoiceBook(memory).wearer()


def test_no_undoing_brings_back_a_name_that_was_forgotten_after_the_backup(
    backup, home, usb, tmp_path
):
    with Memory.open(home) as memory:
        Roster(memory).name("Ana", "Bea")
        later = back_up(memory, usb).backup.path
        memory.forget(person="Ana")
    restore(later, backup[1], tmp_path / "new")
    with Memory.open(tmp_path / "new") as memory:
        assert undo(memory).naming.was == "unknown"


def accept_and_forget_emily(home):
    with Memory.open(home) as memory, closing(SteppedHub(memory)) as hub:
        feed = hub.feed()
        for n, text in enumerate(("The ladder is in the shed.", "Emily has the spare key.")):
            feed.put_recorded(Document(text, "Note", at=moment(-9)), f"note-{n}.txt")
        feed.commit()
        memory.forget(person="Emily")
        memory.store.checkpoints.set("spool/half-heard", 320)


def test_the_spool_stays_with_its_bookmarks_and_erasures(backup, home):
    accept_and_forget_emily(home)
    assert restore(*backup, home, replace=True).capture_aside == 0
    with Memory.open(home) as memory:
        assert memory.store.checkpoints.get("spool/half-heard") == 320
        with closing(SteppedHub(memory)) as hub:
            hub.drain()
        assert any("ladder" in each.text for each in memory.records())
    assert "Emily" not in people(home)


@pytest.mark.parametrize("why", ["other keys", "erasures unreadable"])
def test_a_spool_that_goes_aside_is_spoken_of(backup, home, lapel, why):
    accept_and_forget_emily(home)
    if why == "other keys":
        rekey(home, None)
    else:
        (home / "memory.db").write_bytes(b"damaged" * 1000)
    outcome = lapel("restore", backup[0], "--replace", "--recovery-key", backup[1].text)
    assert "of capture waits in" in " ".join(outcome.err.split())
    assert list(home.glob("replaced-*/spool/*")) and not (home / "spool").exists()

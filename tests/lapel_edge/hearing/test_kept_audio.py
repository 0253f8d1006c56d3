"""The speech behind turns: keeping it, saving it, and every way in which it is erased."""

from base64 import urlsafe_b64encode
from datetime import timedelta

import numpy as np
import pytest
from faster_whisper import decode_audio

from lapel import Memory, NotFoundError
from lapel.exports import FORMATS, export
from lapel.maintenance.backup import create
from lapel.maintenance.backup.archive import reading
from lapel.maintenance.backup.restore import restore
from lapel.maintenance.repair.repair import repair
from lapel.memory.public_view import public_memory
from lapel.revising import relabel
from lapel.settings import Settings
from lapel_cloud.accounts.directory import Directory
from lapel_edge.hearing import opus
from lapel_edge.intake import Intake, Progress
from tests.support import spoken
from tests.support.direct_sync import DirectHub
from tests.support.forensics import decrypted, files_under, hub_pages
from tests.support.hubs import pcm, turns
from tests.support.kept_audio import SECONDS, at, hear, is_in, keep_audio, seconds_of

HOUR = 3600


@pytest.fixture
def memory(memory):
    keep_audio(memory, 7)
    return memory


def sound(memory, turn):
    return memory.store.audio.opus(turn.id)


def derived(memory, turn, kind):
    return next(each for each in memory.dependents(turn.id) if each.kind == kind)


def test_none_is_kept_by_default(memory, lapel):
    keep_audio(memory, Settings().hearing.keep_audio_days)
    turn = hear(memory, "Ana lives in Porto.")
    assert sound(memory, turn) is None
    refused = lapel("audio", turn.id)
    assert refused.status == 1 and "hearing.keep_audio_days" in refused.err


def test_what_a_live_hub_heard_is_saved_and_is_understood_again(memory, hub, lapel, tmp_path):
    hub.play(pcm(spoken.talk(1, "passport", 2)))
    hub.drain()
    (turn,) = turns(memory)
    file = tmp_path / "moment.opus"
    memory.store.database.run("UPDATE audio SET stored = unixepoch() * 1000000")  # the real clock
    assert lapel("audio", derived(memory, turn, "semantic").id, "--to", file).status == 0
    assert file.stat().st_mode & 0o777 == 0o600
    assert "exists already" in lapel("audio", turn.id, "--to", file).err
    assert not any(b"OggS" in content for content in files_under(memory.home).values())
    intake = Intake(memory, "me")
    again = intake.take(spoken.audio(decode_audio(str(file)))) + intake.finish()
    assert "passport" in again[0].text


def test_an_hour_of_speech_takes_under_8_megabytes():
    clip = opus.encode(spoken.talk("passport", "sister"))
    assert len(clip.opus) / clip.seconds * HOUR < 8e6
    assert seconds_of(clip.opus) == pytest.approx(clip.seconds, abs=0.01)
    assert opus.encode(np.zeros(0, np.float32)) is None


def test_it_is_stored_in_the_commit_of_its_turn(memory, monkeypatch):
    def fail(*_):
        assert memory.store.audio.has_older(None)
        raise OSError("the power is cut")

    monkeypatch.setattr(Progress, "heard", fail)
    with pytest.raises(OSError, match="power"):
        hear(memory, "Ana lives in Porto.")
    assert not memory.records() and not memory.store.audio.has_older(None)


def test_a_failing_encoder_loses_no_turn(memory, monkeypatch):
    monkeypatch.setitem(opus._OPTIONS, "application", "no such thing")
    assert not memory.audio.has(hear(memory, "Ana lives in Porto."))


ERASURES = {
    "the turn": lambda memory, turn: memory.forget(turn.id),
    "its fact": lambda memory, turn: memory.forget(derived(memory, turn, "semantic").id),
    "its conversation": lambda memory, turn: memory.forget(conversation=turn.conversation),
    "whom it names": lambda memory, turn: memory.forget(person="Ana"),
    "its speaker": lambda memory, turn: memory.forget(person="Ben"),
    "its time": lambda memory, turn: memory.forget(since=at(-1), until=at(1)),
    "its last second": lambda memory, turn: memory.forget(since=at(1), until=at(HOUR)),
    "a mute": lambda memory, turn: memory.coverage.mute_range(at(1), at(HOUR)),
    "an edit": lambda memory, turn: memory.edit(turn.id, "She lives in Porto."),
}


@pytest.mark.parametrize("way", ERASURES)
def test_it_is_really_erased_with(memory, home, way):
    turn = hear(memory, "Ana lives in Porto.", speaker="Ben")
    other = hear(memory, "The bus was late.", HOUR)
    heard = sound(memory, turn)
    memory.forget(since=at(0), until=at(1), dry_run=True)
    memory.coverage.mute_range(at(SECONDS), at(HOUR))
    assert memory.audio.play(turn.id) == heard and is_in(hub_pages(home), heard)
    ERASURES[way](memory, turn)
    memory.catch_up()
    assert not is_in(hub_pages(home), heard)
    assert memory.audio.has(other)


def test_forgetting_a_secret_erases_each_turn_that_says_it(memory, home):
    said = [hear(memory, "The door code is 4821.", second) for second in (0, HOUR)]
    heard = [sound(memory, turn) for turn in said]
    (entry,) = memory.records("vault")
    assert memory.audio.turns_behind(entry) == said
    memory.forget(entry.id)
    assert not any(is_in(hub_pages(home), each) for each in heard)


def test_forgetting_the_wearers_name_erases_the_turns_that_say_it(memory, home):
    turn = hear(memory, "Good morning, Zephyrine.", speaker="Ben")
    heard, name = sound(memory, turn), memory.set_name("Zephyrine")
    assert "[me]" in memory.get(turn.id).text and memory.audio.play(turn.id) == heard
    memory.forget(name.id)
    assert not is_in(hub_pages(home), heard)


def test_a_later_mask_locks_it_and_unmasking_frees_it(memory):
    turn = hear(memory, "We talked about marzipan.")
    heard, entry = sound(memory, turn), memory.move_to_vault("marzipan")
    with pytest.raises(NotFoundError, match="reveal"):
        memory.audio.play(turn.id)
    assert memory.audio.reveal([turn.id]) == [heard]
    assert [each.id for each in memory.vault.reveals()] == [entry.id]
    memory.unmask(entry.id)
    assert memory.audio.play(turn.id) == heard


def test_it_stays_with_a_turn_whose_words_stay(memory):
    turn = hear(memory, "Ana lives in Porto.", speaker="Ben")
    relabel(memory, [turn.id], "Tom")
    memory.make_private(turn.id)
    (released,) = memory.make_not_private(turn.id)
    assert memory.audio.has(released)


def test_a_public_view_has_none(memory):
    turn = hear(memory, "Ana lives in Porto.")
    public = public_memory(memory).audio
    for read in (public.play, lambda id: public.reveal([id])):
        with pytest.raises(NotFoundError):
            read(turn.id)


def test_the_command_reveals_a_secret_only_by_its_own_id(memory, lapel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = ["Ana lives in Porto.", "The door code is 4821.", "The bus was late."]
    first, secret, last = (hear(memory, text, 5 * n) for n, text in enumerate(lines))
    memory.consolidate()
    saved = lapel("audio", memory.timeline.summary_of(first).id, "--json").json
    assert (saved["turns"], saved["left_out"]) == ([first.id, last.id], [secret.id])
    whole = (tmp_path / saved["path"]).read_bytes()
    assert seconds_of(whole) == pytest.approx(2 * SECONDS, abs=0.1)
    (entry,) = memory.records("vault")
    assert lapel("audio", entry.id, "--to", saved["path"]).status == 1
    assert memory.vault.reveals() == []
    for id in (entry.id, secret.id):
        assert "recorded as a reveal" in lapel("audio", id).out
    assert [each.id for each in memory.vault.reveals()] == [entry.id, entry.id]


def test_upkeep_erases_what_is_past_its_days(memory, hub, home):
    old = hear(memory, "Ana lives in Porto.")
    hub.machine.uptime += 5 * 24 * HOUR
    new = hear(memory, "The bus was late.", HOUR)
    heard = sound(memory, old), sound(memory, new)

    def on_disk():
        hub.upkeep.tick()
        return [is_in(hub_pages(home), each) for each in heard]

    assert on_disk() == [True, True]
    hub.machine.uptime += 2 * 24 * HOUR + 1
    assert not memory.audio.has(old)
    assert on_disk() == [False, True]
    Settings.load_changed({"hearing.keep_audio_days": 1}, home).save(home)
    assert on_disk() == [False, False]
    assert memory.find(old.id)


@pytest.mark.parametrize("change", [("set", "hearing.keep_audio_days", 0), ("unset", "hearing")])
def test_switching_it_off_erases_all_at_once(memory, home, lapel, change):
    memory.store.clock = lambda: at(0) + timedelta(days=36_500)
    heard = sound(memory, hear(memory, "Ana lives in Porto."))
    assert lapel("config", "set", "hearing.keep_audio_days", "--", -1).status == 1
    assert is_in(hub_pages(home), heard)
    assert lapel("config", *change).status == 0
    assert not is_in(hub_pages(home), heard)


def test_it_is_in_no_export_and_no_sync_and_the_cloud_can_erase_it(memory, home, tmp_path):
    texts = ["Ana lives in Porto.", "Tom lives in Leeds.", "The bus was late."]
    said = [hear(memory, text, n * HOUR) for n, text in enumerate(texts)]
    memory.make_private(said[2].id)
    heard = [sound(memory, turn) for turn in said]
    for name in FORMATS:
        exported = b"".join(export(memory, name, private=True, vault=name == "jsonl"))
        assert urlsafe_b64encode(heard[0][:3]) not in exported and b".opus" not in exported
    with Directory(tmp_path / "cloud") as directory:
        directory.add_account("ana")
        link, cloud = DirectHub(memory, directory, "ana"), directory.memory("ana")
        link.sync(directory)
        key = directory.database.value("SELECT key FROM accounts")
        assert not is_in(decrypted(cloud.store.database.path, key), heard[0])
        assert all(map(memory.audio.has, said))
        cloud.forget(derived(cloud, said[0], "semantic").id)
        cloud.edit(said[1].id, "He lives in Leeds.")
        request = cloud.forget(conversation=said[2].conversation).request
        link.sync(directory)
    with pytest.raises(NotFoundError):
        memory.audio.play(said[2].id)
    memory.confirm_request(request)
    assert not any(is_in(hub_pages(home), each) for each in heard)


def test_no_backup_holds_it(memory, key, usb, tmp_path):
    turn = hear(memory, "Ana lives in Porto.")
    path = create.back_up(memory, usb).backup.path
    assert {each.suffix for each in usb.iterdir()} == {path.suffix, ".lapel-ledger"}
    streams = {name: b"".join(pieces) for name, pieces in reading(path, key, "hub")}
    (copy := tmp_path / "copy.db").write_bytes(streams[create.STORE])
    assert not is_in(decrypted(copy, memory.keys.database), memory.audio.play(turn.id))
    restore(path, key, tmp_path / "new")
    with Memory.open(tmp_path / "new") as restored:
        assert restored.audio.is_on and not restored.audio.has(restored.get(turn.id))
        assert restored.store.database.value("PRAGMA journal_mode") == "wal"


def test_a_repair_keeps_it(tmp_path):
    with Memory.open(tmp_path / "hub") as damaged:
        keep_audio(damaged, 7)
        turn = hear(damaged, "Ana lives in Porto.")
        heard = sound(damaged, turn)
        page = damaged.store.database.value(
            "SELECT rootpage FROM sqlite_schema WHERE name = 'audio_by_age'"
        )
    with (tmp_path / "hub" / "memory.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    assert repair(tmp_path / "hub", None).original
    with Memory.open(tmp_path / "hub") as repaired:
        assert repaired.audio.play(turn.id) == heard

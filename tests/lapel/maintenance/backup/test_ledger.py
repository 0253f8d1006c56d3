"""What was erased, made private or revoked after a backup stays so when it is restored."""

import shutil
from contextlib import contextmanager
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapel import Memory
from lapel.errors import BackupError
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.restore import restore
from lapel.maintenance.backup.state import first_recovery_key
from lapel.memory.ledger.contents import read_ledger
from lapel.memory.ledger.outline import edits_towards, outline_of
from lapel.store.intervals import IntervalKind
from lapel.text.spans import apply_edits
from lapel.types.records import new_id
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.service.backup_job import BackupSchedule
from lapel_edge.spool.clock import Clock
from lapel_edge.web.logins import BROWSERS, HubLogins
from tests.lapel_edge.cli.test_commands import lapel
from tests.support.clouds import Wiretap, join
from tests.support.forensics import hub_pages

__all__ = ["lapel"]

CLINIC = "The parcel is at the Marlow depot"
PASSPORT = "I keep my passport in the desk drawer"
TWO_FACTS = "Ben lives in Porto. Cleo works at Siemens."
ALLERGY = "I am allergic to walnuts"


def one(memory, kind, words=""):
    return next(r for r in memory.records(kind) if words in r.text and not_a_summary(r))


def not_a_summary(record):
    return record.event_type != "conversation"


def say(memory, *texts):
    """Each in a conversation of its own."""
    return [memory.add(text, conversation=new_id())[0] for text in texts]


def lose_ledgers(*folders):
    for path in [path for folder in folders for path in folder.glob("*.lapel-ledger")]:
        path.unlink()


@pytest.fixture
def wire():
    return Wiretap()


@pytest.fixture
def cloud(tmp_path, wire):
    with running_cloud(tmp_path / "cloud", tap=wire) as cloud:
        yield cloud


@contextmanager
def restored(path, key, home):
    restore(path, key, home, replace=True)
    with Memory.open(home) as memory:
        memory.catch_up()
        yield memory


@pytest.mark.parametrize("source", ["store", "hub's folder", "backups' folder", "cloud"])
def test_what_ended_after_the_backup_stays_ended(source, home, usb, request):
    with Memory.open(home) as memory:
        key, logins = first_recovery_key(memory), HubLogins(memory)
        if source == "cloud":
            join(request.getfixturevalue("cloud"), memory, "ana")
        said = say(memory, CLINIC, PASSPORT, TWO_FACTS, ALLERGY, "My PIN is 4821")
        say(memory, "The door code is 7395")
        kept, revoked = (logins.add_token(name)[1] for name in ("kept", "revoked"))
        session = logins.passwords.set(BROWSERS, "the first password").session
        path, entry = back_up(memory, usb).backup.path, one(memory, "vault", "PIN")

        memory.make_private(said[0].id)
        memory.forget(said[1].id)
        for kind, words in (("semantic", "Porto"), ("core", "walnuts"), ("vault", "PIN")):
            memory.forget(one(memory, kind, words).id)
        logins.revoke("revoked")
        logins.passwords.set(BROWSERS, "the second password")
        blanked = memory.get(said[2].id).text
        if source == "cloud":
            uplink.sync(memory)
    lose_ledgers(*{"store": [home, usb], "backups' folder": []}.get(source, [usb]))
    if source == "hub's folder":
        (home / "memory.db").write_bytes(b"damaged" * 1000)
    elif source != "store":
        shutil.rmtree(home)

    with restored(path, key, home) as memory:
        if source == "cloud":
            uplink.sync(memory)
            sent = "".join(request.getfixturevalue("wire").decrypted(uplink.pairing(memory)))
            for hidden in ("Marlow", "drawer", "Porto", "walnuts", said[3].id, entry.id):
                assert hidden not in sent
        assert (memory.get(said[0].id).text, memory.get(said[0].id).private) == (CLINIC, True)
        assert memory.get(said[2].id).text == blanked and one(memory, "semantic", "Siemens")
        assert [memory.vault.reveal(each.id) for each in memory.records("vault")] == ["7395"]
        assert not [each for each in (b"drawer", b"porto", b"walnuts") if each in hub_pages(home)]
        logins = HubLogins(memory)
        assert logins.token(kept) and not logins.token(revoked)
        assert not (logins.passwords.is_set(BROWSERS) or logins.by_session(session))


def test_the_commands_keep_a_private_record_from_the_cloud(lapel, home, usb, cloud, monkeypatch):
    monkeypatch.setenv("LAPEL_RECOVERY_KEY", lapel("init", "--json").json["recovery_key"])
    with Memory.open(home) as memory:
        join(cloud, memory, "ana")
    lapel("remember", CLINIC)
    lapel("backup", "--to", usb)
    for command in (["private", "Marlow depot"], ["sync"]):
        assert lapel(*command).status == 0
    outcome = lapel("restore", usb, "--replace", "--json").json
    assert outcome["replayed"]["private"] and not outcome["warnings"]
    assert lapel("sync").status == 0
    assert "Marlow" in lapel("list").out and not cloud.directory.memory("ana").records()
    lose_ledgers(usb)
    shutil.rmtree(home)
    assert "No ledger" in lapel("restore", usb).err


def test_masked_words_stay_masked_and_their_secrets_are_not_lost(home, usb):
    with Memory.open(home) as memory:
        key = first_recovery_key(memory)
        said = say(memory, "Tove said marzipan by the gate", "We spoke of quinces and of figs")
        path = back_up(memory, usb).backup.path
        memory.set_name("Tove")
        memory.move_to_vault("marzipan")
        memory.forget(memory.move_to_vault("quinces").id)
        memory.forget(since=(now := memory.store.clock() - timedelta(1)) - timedelta(1), until=now)
        texts, fingerprint = [memory.get(r.id).text for r in said], memory.writer.keys.fingerprint
    ledger = read_ledger(next(usb.glob("*.lapel-ledger")), fingerprint).model_dump_json()
    assert not [word for word in ("Tove", "marzipan", "gate", "figs") if word in ledger]
    shutil.rmtree(home)
    with restored(path, key, home) as memory:
        assert [memory.get(each.id).text for each in said] == texts
        assert [memory.vault.reveal(each.id) for each in memory.records("vault")] == ["marzipan"]
        assert not [word for word in (b"tove", b"marzipan", b"quinces") if word in hub_pages(home)]
        assert memory.store.intervals.within(IntervalKind.FORGOTTEN)


@pytest.mark.parametrize("from_cloud", [False, True])
def test_a_release_or_an_unmasking_is_not_taken_for_an_erasure(from_cloud, home, usb, cloud):
    with Memory.open(home) as memory:
        key = first_recovery_key(memory)
        join(cloud, memory, "ana")
        said, *_ = say(memory, CLINIC, "My PIN is 4821")
        name = memory.set_name("Tove")
        uplink.sync(memory)
        memory.make_private(said.id)
        uplink.sync(memory)
        path = back_up(memory, usb).backup.path
        assert memory.make_not_private(said.id)[0].id != said.id
        for wrong in (one(memory, "vault"), name):
            memory.unmask(wrong.id)
        uplink.sync(memory)
    if from_cloud:
        lose_ledgers(usb)
        shutil.rmtree(home)
    with restored(path, key, home) as memory:
        assert one(memory, "episodic", CLINIC)
        uplink.sync(memory)
        assert one(memory, "episodic", CLINIC) and memory.get(name.id)
        assert memory.vault.reveal(one(memory, "vault").id) == "4821"


def test_a_record_that_only_the_cloud_has_is_made_private_when_it_comes(home, usb, cloud):
    with Memory.open(home) as memory:
        key = first_recovery_key(memory)
        join(cloud, memory, "ana")
        path = back_up(memory, usb).backup.path
        said = say(memory, CLINIC, PASSPORT, TWO_FACTS)
        uplink.sync(memory)
        memory.make_private(said[0].id)
        memory.forget(said[1].id)
        memory.forget(one(memory, "semantic", "Porto").id)
    with restored(path, key, home) as memory:
        uplink.sync(memory)
        assert memory.get(said[0].id).private
        left = " ".join(each.text for each in cloud.directory.memory("ana").records())
        assert "Siemens" in left and not [w for w in ("Marlow", "drawer", "Porto") if w in left]


def test_an_older_backup_and_a_new_pairing_lose_no_withdrawn_record(home, usb, cloud, tmp_path):
    with Memory.open(home) as memory:
        key = first_recovery_key(memory)
        join(cloud, memory, "ana")
        older = back_up(memory, usb).backup.path
        (said,) = say(memory, CLINIC)
        newer = back_up(memory, usb).backup.path
        memory.make_private(said.id)
        uplink.sync(memory)
    lose_ledgers(usb)
    with restored(older, key, tmp_path / "second") as memory:
        uplink.sync(memory)
    with restored(newer, key, tmp_path / "second") as memory:
        assert memory.get(said.id).private
    with restored(newer, key, tmp_path / "third") as memory:
        uplink.pair(memory, cloud.url, cloud.directory.invite("ana"))
        uplink.sync(memory)
        assert memory.get(said.id).private


def test_a_running_hub_writes_the_ledger_once_its_disk_is_back(memory, key, usb, tmp_path):
    (said,) = say(memory, PASSPORT)
    path = back_up(memory, usb).backup.path
    away = usb.rename(tmp_path / "away")
    usb.mkdir()  # its mount point stays
    memory.forget(said.id)
    BackupSchedule(memory, Clock()).tick()
    assert not list(usb.iterdir())
    away.replace(usb)
    BackupSchedule(memory, Clock()).tick()
    assert restore(path, key, tmp_path / "new").replayed.erased
    for ledger in usb.glob("*.lapel-ledger"):
        ledger.write_bytes(b"damaged")
    with pytest.raises(BackupError, match=r"ledger.*cannot be read"):
        restore(path, key, tmp_path / "newer")


_WORDS = st.sampled_from(["a", "a ", " ", ".", "tea ", "茶", "[me]", "[vault: door code]"])


@given(st.lists(st.tuples(_WORDS, st.sampled_from([None, "[forgotten]", "[me]"])), min_size=1))
def test_an_outline_turns_the_old_text_into_the_new(words):
    old, new = "".join(w for w, _ in words), "".join(mask or w for w, mask in words)
    assert apply_edits(old, edits_towards(old, outline_of(new, b"key"), b"key")) == new


def test_words_that_were_reworded_as_well_go_whole():
    old, outline = "Ana likes rum, and figs.", outline_of("Ana loves [forgotten], and figs.", b"k")
    assert apply_edits(old, edits_towards(old, outline, b"k")) == "[forgotten], and figs."


def test_words_that_were_made_private_after_the_backup_stay_so(home, usb):
    with Memory.open(home) as memory:
        key = first_recovery_key(memory)
        say(memory, CLINIC)
        path = back_up(memory, usb).backup.path
        memory.make_private("Marlow depot")
    with restored(path, key, home) as memory:
        assert say(memory, "The Marlow depot shuts at five")[0].private


def test_only_the_reworded_sentence_goes_with_the_forgotten_one():
    old = "Ben lives in Porto. The pary is at six. Cleo works at Siemens."
    outline = outline_of("[forgotten] The party is at six. Cleo works at Siemens.", b"k")
    assert (
        apply_edits(old, edits_towards(old, outline, b"k")) == "[forgotten]Cleo works at Siemens."
    )


def test_a_secret_that_outlived_its_first_turn_outlives_the_restore(home, usb):
    with Memory.open(home) as memory:
        key = first_recovery_key(memory)
        (first,) = say(memory, "The door code is 7395")
        path = back_up(memory, usb).backup.path
        say(memory, "Remember, the door code is 7395")
        memory.forget(first.id)
    with restored(path, key, home) as memory:
        assert [memory.vault.reveal(each.id) for each in memory.records("vault")] == ["7395"]


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("repeated", ["before the backup", "after the backup", "never"])
def test_a_repeated_fact_outlives_its_first_turn_and_the_restore(
    repeated, edited, paired, home, usb, request
):
    def facts(memory):
        return sorted(each.text for kind in ("core", "semantic") for each in memory.records(kind))

    said = ("Ben lives in Porto", ALLERGY)
    with Memory.open(home) as memory:
        key = first_recovery_key(memory)
        first = say(memory, *said)
        say(memory, *said * (repeated == "before the backup"))
        for fact in (one(memory, "semantic"), one(memory, "core")) if edited else ():
            memory.edit(fact.id, f"{fact.text}, I think")
        if paired:
            join(cloud := request.getfixturevalue("cloud"), memory, "ana")
            uplink.sync(memory)
        path = back_up(memory, usb).backup.path
        say(memory, *said * (repeated == "after the backup"))
        for turn in first:
            memory.forget(turn.id)
        if paired:
            uplink.sync(memory)
        expected = facts(memory)
        assert len(expected) == (0 if repeated == "never" else 2)
    shutil.rmtree(home)
    with restored(path, key, home) as memory:
        assert facts(memory) == expected and not memory.store.get_all(t.id for t in first)
        if paired:
            uplink.sync(memory)
            assert facts(memory) == expected
            assert facts(cloud.directory.memory("ana")) == [t for t in expected if "Porto" in t]
        for fact in [*memory.records("semantic"), *memory.records("core")]:
            memory.forget(fact.id)
        assert facts(memory) == []


def test_a_repeated_fact_keeps_a_later_edit_that_the_cloud_has(home, usb, cloud):
    with Memory.open(home) as memory:
        key = first_recovery_key(memory)
        join(cloud, memory, "ana")
        (first,) = say(memory, "Ben lives in Porto")
        uplink.sync(memory)
        path = back_up(memory, usb).backup.path
        say(memory, first.text)
        fact = memory.edit(one(memory, "semantic").id, "Ben lives in old Porto")
        memory.forget(first.id)
        uplink.sync(memory)
    with restored(path, key, home) as memory:
        uplink.sync(memory)
        assert memory.get(fact.id).text == fact.text
        assert cloud.directory.memory("ana").get(fact.id).text == fact.text


@pytest.mark.parametrize("replaced", [False, True])
def test_a_name_that_was_forgotten_in_metadata_stays_forgotten(replaced, home, usb):
    metadata = {"with": ["Zoë Quill", "Ben"], "Zoë Quill's note": "Ask. Then wait.", "rank": 3}
    with Memory.open(home) as memory:
        key, annotations = first_recovery_key(memory), memory.store.metadata
        ids = [turn.id for turn in say(memory, CLINIC, PASSPORT)]
        annotations.keep(ids[0], "a", metadata)
        annotations.keep(ids[1], "b", {"app": "chat"})
        path = back_up(memory, usb).backup.path
        memory.forget(person="Zoë Quill")
        expected = annotations.of(ids)
        assert expected[ids[0]]["with"] == ["[forgotten]", "Ben"]
        if replaced:
            annotations.keep(ids[0], "a", {"app": "mail"})
            expected[ids[0]] = {}
    shutil.rmtree(home)
    with restored(path, key, home) as memory:
        assert memory.store.metadata.of(ids) == expected and b"quill" not in hub_pages(home)

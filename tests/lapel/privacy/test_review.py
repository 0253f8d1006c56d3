"""What the gate learns late, and the parts of a record that are not its text."""

from datetime import UTC, datetime, timedelta

import pytest

from lapel import Document, NotFoundError, Turn
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from tests.support.forensics import hub_pages, outbox

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def say(memory, text, hours=0, speaker="me", ref=None):
    return memory.add(Turn(text, speaker, NOON + timedelta(hours=hours), ref))[0]


def leaving(memory):
    return repr([(record.text, record.fields, record.speaker) for record in outbox(memory)])


def test_health_that_was_said_before_the_name_was_known_becomes_private(memory):
    say(memory, "Ingrid has diabetes and takes insulin", 0, "Ana")
    say(memory, "I have asthma", 1, "Ingrid")
    assert "diabetes" in leaving(memory) and "asthma" in leaving(memory)
    say(memory, "My name is Ingrid", 2)
    assert "diabetes" not in leaving(memory) and "asthma" not in leaving(memory)


@pytest.mark.parametrize("edited", ["Ingred Holm", "My name is Ingred Holm"])
def test_after_the_name_is_corrected_both_spellings_are_masked(memory, edited):
    say(memory, "My name is Ingrid Holm")
    early = say(memory, "Hello Ingred", 1, "Ana")
    memory.edit(memory.records("core")[0].id, edited)
    assert say(memory, "Call Ingrid and Ingred", 2, "Ana").text == "Call [me] and [me]"
    assert memory.get(early.id).text == "Hello [me]"


def test_a_name_is_masked_without_its_accents_too(memory):
    say(memory, "My name is José Núñez")
    assert say(memory, "Write to jose.nunez", 1, "Ana").text == "Write to [me].[me]"


def test_a_secret_that_was_said_long_before_its_cue_is_masked_back(memory, home):
    bare = say(memory, "The Zx9kkq is a fine little car")
    assert "Zx9kkq" in bare.text
    say(memory, "My password is Zx9kkq", 5)
    assert memory.get(bare.id).text == "The [vault: password] is a fine little car"
    assert len(memory.records("vault")) == 1 and b"zx9kkq" not in hub_pages(home)


def test_an_edit_that_shows_a_secret_takes_it_out_of_the_history(memory, home):
    turn = say(memory, "It is 55667")
    memory.edit(turn.id, "My PIN is 55667")
    assert "55667" not in repr(memory.history(turn.id)) and b"55667" not in hub_pages(home)


def test_titles_and_file_names_pass_the_gate(memory, home):
    (private,) = memory.add_document(Document("The fence is loose.", "I have diabetes"))
    (coded,) = memory.add_document(
        Document("Ring first.", "door code 48219", ref="door code 48219.txt")
    )
    assert private.private and coded.ref == "door code [vault: door code].txt"
    assert b"48219" not in hub_pages(home)
    for ref in ("1688-142285-0000.flac", "IMG_20250301_090000.jpg", "000000005802.jpg", "D1:3"):
        assert say(memory, "Hello", ref=ref).refs == (ref,)


def test_repairs_and_erasures_reach_refs(memory, home):
    visit = say(memory, "The waiting room was full", ref="oncology-visit.m4a")
    say(memory, "The papers came", 1, ref="Letter from Quuxley zebra77.md")
    assert visit.id in {record.id for record in memory.make_private("oncology")}
    memory.move_to_vault("zebra77")
    memory.forget(person="Quuxley")
    assert b"zebra77" not in hub_pages(home) and b"quuxley" not in hub_pages(home)


def test_repairs_do_not_match_lapels_own_words(memory):
    turn = say(memory, "My password is Tr0ub4dor3x")
    for word in ("type", "utterance", "me"):
        with pytest.raises(NotFoundError):
            memory.make_private(word)
    memory.move_to_vault("password")
    assert memory.get(turn.id).text == "My [vault: password] is [vault: password]"


def test_an_edit_in_the_cloud_passes_the_gate_on_the_hub(memory, tmp_path):
    say(memory, "My name is Ingrid")
    say(memory, "My password is marzipanfox", 1)
    first, second = say(memory, "Ben works at Acme", 2), say(memory, "Lovely weather", 3)
    with running_cloud(tmp_path / "cloud") as cloud:
        cloud.directory.add_account("mia")
        uplink.pair(memory, cloud.url, cloud.directory.invite("mia"))
        uplink.sync(memory)
        replica = cloud.directory.memory("mia")
        replica.edit(first.id, "Ben works at Acme with Ingrid on marzipanfox")
        assert "marzipanfox" in replica.get(first.id).text  # only the hub's vault knows it
        replica.edit(second.id, "I have diabetes")
        uplink.sync(memory)
        assert replica.get(first.id).text == "Ben works at Acme with [me] on [vault: password]"
        held = repr([(record, replica.history(record.id)) for record in replica.records()])
    assert not any(word in held for word in ("Ingrid", "marzipanfox", "diabetes"))
    assert memory.get(second.id).private

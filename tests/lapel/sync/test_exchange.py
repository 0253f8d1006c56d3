from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from lapel.maintenance.backup.receipts import note_backed_up
from lapel.store.jobs import Stage
from lapel.sync import Outbox
from lapel.sync.hub import read_first
from lapel.sync.messages import MAX_CHANGES
from lapel.types.kinds import CoreFact, Kind, Procedure, Resource
from lapel.types.records import Role, Source
from tests.support.forensics import decrypted
from tests.support.replicas import KEY, NOON, Replica, fact, turn


@pytest.fixture
def said(hub):
    said = hub.put(turn("Ana likes tea and Ben likes rum today"))
    hub.sync()
    return said


def holds(replica, words):
    assert replica.store.scrub()
    return words.encode() in decrypted(replica.path, KEY)


def learn_name(hub, name):
    fields = CoreFact("me", "name", name)
    hub.put(replace(turn(f"I am {name}", private=True), kind=Kind.CORE, fields=fields))


def test_every_synced_kind_arrives_whole_and_fills_a_second_hub(hub, cloud, other):
    at = datetime(1901, 5, 1, 9, 30, 1, 7, timezone(timedelta(minutes=19, seconds=32)))
    said = replace(turn("Ana likes 茶", ref="a.wav", speaker="Ben", conversation="c1"), at=at)
    records = [
        said,
        fact(said, "likes 茶", valid_from=at, valid_until=NOON),
        replace(turn("Boil"), kind=Kind.PROCEDURAL, fields=Procedure("how-to", "Tea", ("Boil",))),
        replace(turn("Menu"), kind=Kind.RESOURCE, fields=Resource("Menu", "document", passage=2)),
    ]
    for record in records:
        hub.put(record)
    assert (hub.sync().sent, other.sync().received) == (4, 4)
    for record in records:
        assert hub.store.get(record.id) == cloud.store.get(record.id) == other.store.get(record.id)
    assert other.store.get(said.id).at.utcoffset() == at.utcoffset()
    assert [(side.sent, side.received) for side in (hub.sync(), other.sync())] == [(0, 0)] * 2


def test_nothing_private_is_sent_or_named(hub, cloud):
    learn_name(hub, "Tove")
    secret = hub.put(turn("I have asthma", private=True))
    agents = hub.put(turn("An agent's note", scope="agent"))
    late = hub.put(turn("My pulse is odd"))
    hub.withdraw(late.id)
    said = hub.put(turn("Ana likes tea", ref="tove-diary.wav"))
    known = fact(said, "likes tea", valid_until=NOON, replaced_by=secret.id)
    hub.put(replace(known, sources=(*known.sources, Source(secret.id, role=Role.REPEATS))))
    assert len(Outbox(hub.store)) == 2
    hub.sync()
    wire = "".join(hub.sent).lower()
    for hidden in ("tove", "asthma", "agent's", "pulse", secret.id, agents.id, late.id):
        assert hidden not in wire
    assert cloud.store.get(said.id).ref == "[me]-diary.wav"

    cloud.edit(said.id, "Ana likes tea!")
    cloud.edit(known.id, "Ana liked tea")
    hub.edit(known.id, "likes tea")
    hub.sync()
    cloud.edit(known.id, "Ana loved tea")
    hub.sync()
    assert (hub.text(said.id), hub.store.get(said.id).ref) == ("Ana likes tea!", "tove-diary.wav")
    kept = hub.store.get(known.id)
    assert (kept.text, kept.replaced_by) == ("Ana loved tea", secret.id)
    assert secret.id in [source.id for source in kept.sources]


def test_a_name_learned_later_leaves_the_refs_that_were_sent(hub, cloud):
    said = hub.put(turn("Hello", ref="tove.wav"))
    hub.sync()
    learn_name(hub, "Tove")
    hub.sync()
    assert cloud.store.get(said.id).ref == "[me].wav"


def test_a_turn_waits_until_it_is_filed(hub):
    side = hub.begin()
    said = hub.put(turn("This may yet prove private"))
    hub.store.jobs.add([said.id])
    hub.deliver(side.request())
    assert said.id not in hub.sent[-1]


@pytest.mark.parametrize(("model", "taken"), [("model", True), ("another", False)])
def test_vectors_are_taken_only_from_the_same_model(hub, cloud, model, taken):
    hub.store.use_vector_model(model)
    said = hub.store.put(turn("With"), vector=np.array([0.6, -0.8], dtype=np.float32))
    hub.put(turn("Without"))
    hub.sync()
    assert len(cloud.store.vectors.missing(10)) == (1 if taken else 2)
    if taken:
        assert cloud.store.vectors.of([said.id])[said.id] == pytest.approx([0.6, -0.8], abs=0.01)


def test_a_backlog_and_the_longest_turns_go_in_several_batches(hub, cloud, other):
    with hub.store.transaction():
        for number in range(MAX_CHANGES + 20):
            hub.put(turn(f"Turn {number}"))
    for character in "\x01😀":
        hub.put(turn(character * 100_000))
    hub.sync()
    other.sync()
    assert len(hub.sent) > 2
    assert hub.shared() == cloud.shared() == other.shared()
    assert len(other.shared()) == MAX_CHANGES + 22


def test_a_withdrawal_purges_every_replica_but_its_own_hub(hub, cloud, other, said):
    derived = hub.put(fact(said, "likes rum"))
    hub.sync()
    other.sync()
    backup = hub.backup()
    hub.withdraw(said.id)
    for each in (hub, other, hub):
        each.sync()
    assert not holds(cloud, "rum") and not holds(other, "rum")
    assert hub.store.get(said.id).private and hub.store.get(derived.id).private
    hub.restore(backup)
    hub.sync()
    assert hub.store.get(said.id).private and not cloud.shared()


def test_incoming_changes_spare_private_records(hub, cloud, said):
    private = hub.put(fact(said, "likes rum", private=True))
    public = hub.put(fact(said, "likes tea"))
    cloud.erase(said.id)
    cloud.put(replace(private, private=False, text="Overwritten", sources=()))
    hub.sync()
    assert hub.store.get(private.id).text == "likes rum"
    assert hub.text(said.id) is hub.text(public.id) is None
    assert not cloud.shared()


def test_a_turn_blanked_in_the_cloud_keeps_its_other_facts_and_is_read_again(hub, cloud, said):
    tea, rum = hub.put(fact(said, "Ana likes tea")), hub.put(fact(said, "Ben likes rum"))
    hub.sync()
    unsent = hub.put(fact(said, "today"))
    cloud.blank(said.id, "Ana likes tea")
    side = hub.begin()
    side.receive(hub.deliver(side.request()).payload)
    assert hub.store.jobs.due(Stage.LOCAL, NOON, 10)
    hub.sync()
    assert hub.text(tea.id) is None and not holds(hub, "likes tea")
    for kept in hub.store.get(rum.id), hub.store.get(unsent.id):
        assert hub.text(said.id)[kept.sources[0].start : kept.sources[0].end] == kept.text
    assert hub.shared() == cloud.shared()


def test_of_two_edits_the_later_commit_wins_and_the_other_is_history(hub, cloud, said):
    hub.edit(said.id, "From the hub")
    cloud.edit(said.id, "From the cloud")
    hub.sync()
    assert hub.text(said.id) == cloud.text(said.id) == "From the hub"
    assert cloud.history(said.id) == [said.text, "From the cloud", "From the hub"]


@pytest.mark.parametrize("edited_before", [False, True])
def test_a_users_edit_outranks_a_models_later_commit(hub, cloud, said, edited_before):
    known = hub.put(fact(said, "likes tea"))
    if edited_before:
        hub.edit(known.id, "likes green tea")
    hub.sync()
    cloud.edit(known.id, "The user's")
    hub.refine(known.id, text="The model's")
    hub.sync()
    for replica in hub, cloud:
        assert replica.text(known.id) == "The user's"
        assert replica.history(known.id)[-2:] == ["The model's", "The user's"]


@pytest.mark.parametrize("on_hub", [False, True])
def test_an_erasure_beats_an_edit(hub, cloud, said, on_hub):
    erasing, editing = (hub, cloud) if on_hub else (cloud, hub)
    erasing.erase(said.id)
    editing.edit(said.id, "Still rum")
    hub.sync()
    assert not holds(hub, "rum") and not holds(cloud, "rum")


@pytest.mark.parametrize("on_hub", [False, True])
def test_a_redaction_beats_an_edit_and_clears_the_history(hub, cloud, said, on_hub):
    redacting, editing = (hub, cloud) if on_hub else (cloud, hub)
    redacting.blank(said.id, "rum")
    editing.edit(said.id, "Ben likes rum a lot")
    hub.sync()
    assert hub.text(said.id) == cloud.text(said.id) == said.text.replace("rum", "[forgotten]")
    assert not holds(hub, "rum") and not holds(cloud, "rum")


def test_two_redactions_both_hold(hub, cloud, said):
    hub.blank(said.id, "tea")
    cloud.blank(said.id, "rum")
    hub.sync()
    both = "Ana likes [forgotten] and Ben likes [forgotten] today"
    assert set(hub.history(said.id)) == set(cloud.history(said.id)) == {both}


def test_a_change_sent_twice_does_not_undo_a_later_edit(hub, cloud, said):
    hub.edit(said.id, "First")
    hub.sync_and_lose_the_reply()
    cloud.edit(said.id, "Second")
    hub.sync()
    assert hub.text(said.id) == cloud.text(said.id) == "Second"


def test_a_lost_reply_does_not_set_a_hub_against_itself(hub, cloud, said):
    hub.blank(said.id, "rum")
    hub.sync_and_lose_the_reply()
    hub.edit(said.id, "All new words")
    hub.sync()
    assert cloud.text(said.id) == "All new words"


def test_a_change_made_while_its_batch_is_in_flight_is_sent_too(hub, cloud):
    said, side = hub.put(turn("First")), hub.begin()
    reply = hub.deliver(side.request())
    hub.edit(said.id, "Second")
    side.receive(reply.payload)
    assert not side.settled
    hub.sync()
    assert cloud.text(said.id) == "Second"


def test_a_restored_cloud_is_refilled_and_revives_nothing(hub, cloud, other, said):
    gone = hub.put(turn("To be erased"))
    hub.sync()
    backup = cloud.backup()
    hub.edit(said.id, "Older")
    for each in hub, other:
        each.sync()
    cloud.erase(gone.id)
    hub.edit(said.id, "Newer")
    new = hub.put(turn("After the backup"))
    hub.sync()
    cloud.restore(backup)
    for each in hub, other, hub:
        each.sync()
    assert hub.shared() == cloud.shared() == other.shared()
    assert [cloud.text(each.id) for each in (said, new, gone)] == ["Newer", new.text, None]


def test_a_restored_hub_is_refilled_and_undoes_nothing(hub, cloud, said):
    gone = hub.put(turn("To be erased"))
    hub.edit(said.id, "Older")
    backup = hub.backup()
    hub.sync()
    hub.edit(said.id, "Newer")
    hub.erase(gone.id)
    new = hub.put(turn("After the backup"))
    hub.sync()
    hub.restore(backup)
    fresh = hub.put(turn("After the restore"))
    hub.sync()
    assert hub.shared() == cloud.shared()
    texts = [hub.text(each.id) for each in (said, new, fresh, gone)]
    assert texts == ["Newer", new.text, fresh.text, None]


def test_a_restored_hub_erases_what_it_does_not_know_it_has_sent(hub, cloud):
    said = hub.put(turn("Sent after the backup"))
    backup = hub.backup()
    hub.sync()
    hub.restore(backup)
    hub.erase(said.id)
    hub.sync()
    assert not cloud.shared()


def test_only_what_a_backup_holds_is_named_if_it_ends_before_it_has_left(hub, cloud):
    erased, withdrawn = (hub.put(turn(text)) for text in ("A zeppelin", "A kayak"))
    secret = hub.put(turn("I have asthma", private=True))
    note_backed_up(hub.store)
    backup, later = hub.backup(), hub.put(turn("My pulse is odd"))
    hub.erase(erased.id)
    for record in (withdrawn, later):
        hub.withdraw(record.id)
    hub.sync()
    hub.restore(backup)
    read_first(hub.store)
    hub.sync()
    assert hub.text(erased.id) is None and hub.store.get(withdrawn.id).private
    for hidden in ("zeppelin", "kayak", secret.id, later.id):
        assert hidden not in "".join(hub.sent)


def test_pairing_with_another_cloud_sends_it_everything(hub, said, tmp_path):
    hub.cloud = Replica(tmp_path / "second.db")
    hub.pair("second")
    hub.sync()
    assert hub.cloud.text(said.id) == said.text
    hub.cloud.close()

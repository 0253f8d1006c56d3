from datetime import UTC, date, datetime, timedelta

import pytest

from lapel import InputError, Kind, Memory, NotFoundError, Turn
from lapel.revising import relabel, retime
from lapel.sync import HubSide
from lapel.types.inputs import ME, UNKNOWN, Sighting
from lapel.types.kinds import EventType
from tests.support.replicas import Hub, Replica

MONDAY = datetime(2026, 3, 2, 12, tzinfo=UTC)
WEEK = timedelta(days=7)


@pytest.fixture
def memory(home):
    home.mkdir()
    (home / "settings.toml").write_text('timezone = "Europe/Berlin"')
    with Memory.open(home) as opened:
        yield opened
        assert opened.store.jobs.backlog().error is None


@pytest.fixture
def cloud(memory, tmp_path):
    """Call it to sync, and to get what the cloud then holds."""
    replica = Replica(tmp_path / "cloud.db")
    hub = Hub(tmp_path / "unused.db", replica)
    hub.close()
    hub.store = memory.store
    hub.pair()

    def synced():
        side = HubSide(memory.store, hub.pairing)
        while side.receive(hub.deliver(side.request()).payload) and not side.settled:
            pass
        return replica.store.where("1")

    yield synced
    replica.close()


def said(memory, text, speaker=ME, at=MONDAY):
    return memory.add(Turn(text, speaker, at))[0].id


def texts(memory, kind):
    return [record.text for record in memory.records(kind)]


def summaries(memory):
    return [each for each in memory.records() if each.event_type is EventType.CONVERSATION]


def test_naming_a_speaker_refiles_facts_commitments_and_participants(memory):
    ids = [
        said(memory, "I live in Porto.", "voice-1"),
        said(memory, "I will send the report on Friday.", "voice-1"),
    ]
    assert [turn.speaker for turn in relabel(memory, ids, " Ana ")] == ["Ana", "Ana"]
    assert texts(memory, Kind.SEMANTIC) == ["Ana lives in Porto."]
    assert [each.speaker for each in memory.commitments()] == ["Ana"]
    assert summaries(memory)[0].participants == ("Ana",)
    assert "voice-1" not in repr(memory.records(outdated=True))
    assert relabel(memory, ids, "Ana") == []


def test_core_follows_the_wearer_in_and_out(memory):
    id = said(memory, "I am allergic to peanuts.", UNKNOWN)
    assert not memory.records(Kind.CORE)
    relabel(memory, [id], "Me")
    assert texts(memory, Kind.CORE) == ["I am allergic to peanuts."]
    relabel(memory, [id], "Ana")
    assert not memory.records(Kind.CORE)
    assert all(record.private for record in memory.records())


def test_what_a_misheard_speaker_retired_holds_again(memory):
    said(memory, "I live in Porto.")
    relabel(memory, [said(memory, "I live in Oslo.", at=MONDAY + WEEK)], "Ana")
    assert [text for text in texts(memory, None) if "Ana lives" in text] == ["Ana lives in Oslo."]
    facts = [r for r in memory.records() if r.kind in (Kind.CORE, Kind.SEMANTIC)]
    assert [fact.object for fact in facts if fact.subject == ME] == ["Porto"]


def test_the_cloud_follows_and_loses_what_turned_out_private(memory, cloud):
    ids = [said(memory, text, "Ana") for text in ("I love jazz.", "I have diabetes.")]
    assert "diabetes" in repr(cloud())
    relabel(memory, ids, ME)
    held = cloud()
    assert "jazz" in repr(held) and "diabetes" not in repr(held) and "Ana" not in repr(held)
    assert texts(memory, Kind.CORE) == ["I have diabetes."]


def test_edits_and_secrets_stay_through_a_relabelling(memory):
    lines = ["I live in Porto.", "I will call the bank on Friday.", "The door code is 4821."]
    ids = [said(memory, line, "voice-1") for line in lines]
    fact = memory.edit(memory.records(Kind.SEMANTIC)[0].id, "She lives in Gaia, near Porto.")
    memory.complete(memory.commitments()[0].id)
    memory.edit(summaries(memory)[0].id, "Coffee with a neighbour")
    relabel(memory, ids, "Ana")
    assert [(r.text, r.subject) for r in memory.records(Kind.SEMANTIC)] == [(fact.text, "Ana")]
    (promise,) = memory.commitments(done=True)
    assert promise.done and promise.speaker == "Ana" and "voice-1" not in promise.text
    (summary,) = summaries(memory)
    assert (summary.text, summary.participants) == ("Coffee with a neighbour", ("Ana",))
    assert memory.vault.reveal(memory.records(Kind.VAULT)[0].id) == "4821"


def test_only_turns_are_relabelled_and_all_or_none(memory):
    id = said(memory, "Ana lives in Porto.")
    with pytest.raises(InputError, match="not a turn"):
        relabel(memory, [id, memory.records(Kind.SEMANTIC)[0].id], "Ana")
    with pytest.raises(NotFoundError):
        relabel(memory, [id, "missing"], "Ana")
    with pytest.raises(InputError, match="empty"):
        relabel(memory, [id], " ")
    assert memory.get(id).speaker == ME


def test_all_that_derives_follows_a_new_time(memory, cloud):
    lines = ["I will call the bank tomorrow.", "The door code is 4821.", "Ana lives in Porto."]
    ids = [said(memory, line) for line in lines]
    ids.append(memory.see([Sighting("FIRE DRILL at ten", MONDAY)])[0].id)
    cloud()
    with memory.store.transaction():
        retime(memory, dict.fromkeys([*ids, "forgotten"], 20 * WEEK))
    memory.catch_up()
    assert {record.kind for record in memory.records()} >= {Kind.VAULT, Kind.RESOURCE}
    for records in (memory.records(), cloud()):
        assert {each.at.isoformat() for each in records} == {"2026-07-20T14:00:00+02:00"}
    assert [each.due for each in memory.commitments()] == [date(2026, 7, 21)]


def test_a_commitment_that_was_ticked_off_moves_too(memory):
    id = said(memory, "I will call the bank tomorrow.")
    memory.complete(memory.commitments()[0].id)
    retime(memory, {id: WEEK})
    memory.catch_up()
    assert [(c.done, c.due) for c in memory.commitments(done=True)] == [(True, date(2026, 3, 10))]


def test_the_true_order_decides_which_fact_holds(memory):
    said(memory, "Ana lives in Porto.")
    moved = said(memory, "Ana lives in Oslo.", at=MONDAY - WEEK)
    again = said(memory, "Ana lives in Porto.", at=MONDAY - timedelta(days=2))
    retime(memory, {moved: 3 * WEEK, again: WEEK})
    memory.catch_up()
    porto, oslo = memory.records(Kind.SEMANTIC, outdated=True)
    assert (porto.valid_from, porto.valid_until) == (None, MONDAY + 2 * WEEK)
    assert oslo.object == "Oslo" and not oslo.outdated


def test_talks_that_a_stopped_clock_joined_are_parted(memory):
    said(memory, "The garden needs more roses this spring.", "Ana")
    later = [said(memory, f"The train leaves from platform {n}.", "Ana") for n in ("two", "three")]
    assert len(summaries(memory)) == 1
    retime(memory, dict.fromkeys(later, timedelta(hours=9)))
    memory.catch_up()
    garden, train = summaries(memory)
    assert "train" not in garden.text and "garden" not in train.text
    assert {memory.get(id).conversation for id in later} == {train.conversation}


def test_retiming_is_undone_with_the_transaction_around_it(memory):
    id = said(memory, "Ana lives in Porto.")
    before = memory.records()
    with memory.store.transaction(keep=False):
        retime(memory, {id: WEEK})
    assert memory.records() == before

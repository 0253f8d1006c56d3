"""Notes on a hub and on a replica, restoring, and asking without what is private."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from lapel import InputError, Kind, Memory, Record, Turn
from lapel.errors import FullError
from lapel.settings import Settings
from lapel.store import Selection
from lapel.sync.quota import Limits
from lapel.types.kinds import EventType, Resource
from lapel.types.scopes import Scope

NOON = datetime(2026, 3, 3, 12, tzinfo=timezone(timedelta(hours=9)))


@pytest.fixture
def hub(home):
    with Memory.open(home) as memory:
        yield memory


@pytest.fixture
def replica(tmp_path):
    with Memory.open_replica(tmp_path / "replica.db", bytes(32), Settings()) as memory:
        yield memory


def texts(records):
    return [record.text for record in records]


def test_a_note_says_where_its_secret_went(hub, replica):
    kept, lost = hub.note("The door code is 4821."), replica.note("The door code is 4821.")
    assert (kept.vaulted, kept.dropped) == (("door code",), ())
    assert (lost.vaulted, lost.dropped) == ((), ("door code",))
    assert texts(lost.turns) == ["The door code is [vault: door code]."]
    assert "dropped: door code" in lost.notice
    assert "4821" not in str(texts(replica.records()))


def test_a_replica_masks_a_secret_that_a_later_call_explains(replica):
    replica.note("7315")
    assert replica.note("That's my PIN.").dropped == ("PIN",)
    assert "7315" not in str([s.text for r in replica.records() for s in replica.history(r.id)])


def test_a_replica_keeps_core_as_an_ordinary_fact_and_a_resent_note_once(replica):
    (fact,) = replica.note("I am allergic to peanuts.", at=NOON).derived
    assert (fact.kind, fact.private) == ("semantic", False)
    assert replica.note("I am allergic to peanuts.", at=NOON).turns == []
    assert replica.note("Lunch was good.").turns[0].at.utcoffset() == timedelta(hours=9)


def test_a_replica_files_an_edited_note_again(replica):
    (turn,) = replica.note("Ana lives in Porto.").turns
    replica.edit(turn.id, "Ana lives in Faro.")
    assert texts(replica.records("semantic")) == ["Ana lives in Faro."]


def test_a_full_account_refuses_a_note_until_something_is_forgotten(replica):
    Limits(megabytes=1).save(replica.store)
    filler = [replica.store.put(_sized(500_000)) for _ in range(2)]
    with pytest.raises(FullError, match="1 MB"):
        replica.note("Ana lives in Porto.", scope=Scope("ana"))
    replica.forget(filler[0].id)
    assert replica.note("Ana lives in Porto.").derived


def _sized(length):
    return Record(
        kind=Kind.RESOURCE, text="word " * (length // 5), fields=Resource("", ""), at=NOON
    )


def test_restoring_brings_back_a_retired_fact_or_an_earlier_text(hub):
    (porto,) = hub.note("Ana lives in Porto.", at=NOON).derived
    (lisbon,) = hub.note("Ana moved to Lisbon.", at=NOON + timedelta(days=1)).derived
    assert not hub.restore(porto.id).outdated
    hub.refile(NOON)
    assert texts(hub.records("semantic")) == ["Ana lives in Porto."]
    assert hub.get(lisbon.id).replaced_by == porto.id

    hub.edit(porto.id, "Ana lives in Faro.")
    assert hub.restore(porto.id).text == "Ana lives in Porto."
    step = texts(hub.history(porto.id)).index("Ana lives in Faro.")
    assert hub.restore(porto.id, step).text == "Ana lives in Faro."
    with pytest.raises(InputError, match="steps 0 to"):
        hub.restore(porto.id, 99)


def test_without_private_nothing_private_is_used(hub):
    hub.add([Turn(text, at=NOON) for text in ("I am allergic to peanuts.", "My PIN is 4821.")])
    hub.add(Turn("I like jazz.", at=NOON + timedelta(hours=1)))
    for text in ("I like opera.", "I will call the lawyer tomorrow."):
        hub.make_private(hub.add(Turn(text, at=NOON + timedelta(hours=2)))[0].id)
    questions = ("What am I allergic to?", "What do I like?", "What did I promise?")
    for question, word in zip(questions, ("peanuts", "opera", "lawyer"), strict=True):
        assert word in hub.ask(question).text
        assert word not in str(hub.ask(question, private=False).to_json())
    assert not any(s.private for s in hub.ask("What is my PIN?", private=False).sources)
    shown = str(hub.recap(NOON.date(), private=False).to_json()) + str(hub.page(private=False))
    assert "jazz" in shown
    assert not any(word in shown for word in ("peanuts", "opera", "lawyer"))


def test_ask_keeps_to_its_filters(hub):
    hub.add(Turn("The spare key is under the mat.", "Ana", NOON))
    assert hub.ask("Where is the spare key?", speaker="ana").found
    assert not hub.ask("Where is the spare key?", speaker="Ben").found
    assert not hub.ask("Where is the spare key?", since=NOON + timedelta(hours=1)).found


def test_open_commitments_are_found_by_their_index(hub):
    at = NOON.astimezone(UTC)
    hub.add([Turn(f"I will send Ben the {thing} tomorrow.", at=at) for thing in ("deck", "bill")])
    first, second = hub.commitments()
    hub.complete(first.id)
    still_open = Selection(event_type=EventType.COMMITMENT, done=False)
    assert texts(hub.store.select(still_open)) == [second.text]
    assert texts(hub.store.select(Selection(done=True))) == [first.text]
    assert len(hub.recap(first.due).commitments) == 2
    condition, values = still_open.sql()
    sql = f"EXPLAIN QUERY PLAN SELECT * FROM records WHERE {condition} ORDER BY at DESC, n DESC"
    assert "open_commitments" in str(hub.store.database.rows(sql, *values))

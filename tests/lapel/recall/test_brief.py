from datetime import timedelta

import pytest

from lapel import InputError, Memory, NotFoundError, Turn
from tests.support.talk import SATURDAY, START, ScriptedReader, of_type, talk

DAY = timedelta(days=1)


@pytest.fixture
def memory(home):
    """It is the Monday after `START`."""
    parts = ScriptedReader().components
    with Memory.open(home, components=parts, clock=lambda: START + 6 * DAY) as opened:
        yield opened


def say(memory, days, *lines):
    return memory.add([Turn(text, who, START + days * DAY) for who, text in lines])


def texts(records):
    return " ".join(each.text for each in records)


def test_it_has_the_last_meeting_what_is_open_and_what_is_known(memory):
    say(memory, -9, ("me", "My sister Ana lives in Porto."))
    say(memory, -8, ("me", "Ana moved to Madrid."))
    memory.add(talk())
    memory.consolidate()
    (last, _) = say(memory, 1, ("Ana", "The garden looks lovely."), ("me", "The roses are out."))
    say(memory, 2, ("me", "I will call Ana on 20 March."))
    say(memory, 3, ("Tom", "I will book the hall tomorrow."), ("me", "The hall is a fine place."))
    brief = memory.brief("my sister")
    assert brief == memory.brief(" ana ") and brief.person.name == "Ana"
    assert brief.last_met == last.at
    assert brief.conversations == of_type(memory, "conversation")[1::-1]
    (theirs,), (mine,) = brief.their_commitments, brief.my_commitments
    assert theirs.due == SATURDAY and "call Ana" in mine.text and brief.overdue == [theirs.id]
    assert brief.decisions == of_type(memory, "decision") != []
    assert "Madrid" in texts(brief.facts) and not any(each.outdated for each in brief.facts)
    tom = memory.brief("Tom")
    assert tom.decisions == tom.my_commitments == [] and len(tom.their_commitments) == 1
    memory.complete(theirs.id)
    assert memory.brief("Ana").their_commitments == memory.brief("Ana").overdue == []


def test_a_promise_to_you_concerns_the_only_other_speaker(memory):
    hello = ("Ana", "The garden looks lovely.")
    say(memory, 0, hello, ("me", "I will send you the photos tomorrow."))
    say(memory, 1, hello, ("me", "I will renew my passport tomorrow."))
    say(memory, 2, hello, ("Tom", "So it does."), ("me", "I will lend you the ladder tomorrow."))
    assert len(memory.commitments()) == 3
    (mine,) = memory.brief("Ana").my_commitments
    assert "photos" in mine.text


def test_the_shortest_meeting_is_the_last_one(memory):
    memory.add(talk())
    (turn,) = say(memory, 2, ("Ana", "Hi."))
    brief = memory.brief("Ana")
    assert brief.last_met == turn.at and len(brief.conversations) == 2


def test_namesakes_stay_apart_and_a_name_must_mean_one_person(memory):
    say(memory, 0, ("me", "My sister Ana lives in Porto."))
    say(memory, 1, ("me", "My colleague Ana works at Bosch."))
    say(memory, 2, ("me", "Ana likes jazz."))
    sister = memory.brief("my sister Ana")
    assert sister.last_met is None and "Porto" in texts(sister.facts)
    assert "Bosch" not in texts(sister.facts) and "jazz" not in texts(sister.facts)
    for name in ("Ana", memory.people.get("Ana").id):
        with pytest.raises(InputError, match=r"could be .*sister"):
            memory.brief(name)
    with pytest.raises(NotFoundError, match="Nobody is known as 'Zed'"):
        memory.brief("Zed")
    for name in (" ", None):
        with pytest.raises(InputError):
            memory.brief(name)


def test_without_private_it_is_as_if_no_private_record_were_there(memory):
    say(memory, 0, ("Ana", "The garden looks lovely."), ("me", "The roses are out."))
    say(memory, 1, ("Ana", "See you at Marlow."), ("me", "I will drive Ana to Marlow on Friday."))
    say(memory, 2, ("me", "Tom lives in Marlow."))
    memory.make_private("Marlow")
    assert memory.brief("Ana").last_met == START + DAY and memory.brief("Tom").facts
    public = memory.brief("Ana", private=False)
    assert public.last_met == START and "Marlow" not in str(public.to_json())
    with pytest.raises(NotFoundError):
        memory.brief("Tom", private=False)

from datetime import UTC, datetime, timedelta

import pytest

from lapel import Sighting, Turn
from lapel.types.inputs import Origin
from tests.support.forensics import outbox

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)
SAID = {0: "Look at this poster for the harbour festival", 200: "We should buy tickets for Friday"}


def at(seconds):
    return T0 + timedelta(seconds=seconds)


@pytest.mark.parametrize("place", [0, 1, 2], ids=["before", "between", "after"])
def test_sightings_join_the_talk_whenever_they_are_stored(memory, place):
    frames = [Sighting(f"ZEBRA QUARTET {n}", at(s)) for n, s in enumerate((-90, -9, 130, 230, 400))]
    for step in range(3):
        if step == place:
            memory.see(frames)
        for seconds, text in list(SAID.items())[step : step + 1]:
            (turn,) = memory.add(Turn(text, at=at(seconds), origin=Origin.HEARD))
    talk = turn.conversation
    for event_type in ("sighting", None):  # and the resources that were read from them
        linked = [r for r in outbox(memory) if "ZEBRA" in r.text and r.event_type == event_type]
        assert [record.conversation for record in linked] == [None, talk, talk, talk, None]
    (summary,) = [r for r in memory.records() if r.event_type == "conversation"]
    assert "ZEBRA" not in summary.text and summary.participants == ("me",)


def test_the_summary_is_renewed_though_a_sighting_comes_first(memory):
    memory.see([Sighting("ZEBRA QUARTET", at(-9))])
    said = [*SAID.items(), (210, "The concert starts at eight by the old lighthouse")]
    turns = memory.add([Turn(text, "Ana" if s else "me", at(s)) for s, text in said])
    memory.forget(turns[0].id)
    memory.refile(at(-60))
    (summary,) = [r for r in memory.records() if r.event_type == "conversation"]
    assert summary.participants == ("Ana",) and "poster" not in summary.text
    memory.forget(conversation=summary.conversation)
    assert memory.records() == []

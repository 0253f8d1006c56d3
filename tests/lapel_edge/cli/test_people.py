from datetime import UTC, datetime, timedelta

from lapel import Turn

MONDAY = datetime(2026, 3, 9, 12, tzinfo=UTC)
SAID = (
    "My sister Ana lives in Porto.",
    "My colleague Ana works at Bosch.",
    "Ana loves jazz.",
    "Robert Hale lives in Leeds.",
    "Bobby likes fishing.",
)


def test_people_are_listed_corrected_and_forgotten(memory, lapel):
    assert "Nobody yet" in lapel("people").out and lapel("people", "--json").json == []
    turns = [memory.add(Turn(t, at=MONDAY + timedelta(days=n)))[0] for n, t in enumerate(SAID)]
    assert "could be Ana (my sister) or Ana (my colleague)" in lapel("people").out

    assert "Robert Hale (also Bobby)" in lapel("people", "merge", "Robert", "Bobby").out
    rob = lapel("people", "rename", "Bobby", "Rob", "--json").json
    assert rob["names"] == ["Rob", "Robert Hale", "Bobby"]
    assert len(lapel("people", "show", rob["id"], "--json").json["records"]) == 2
    assert lapel("people", "split", "Rob", "Bobby", "--json").json["name"] == "Bobby"
    assert len(lapel("people", "list", "--json").json) == 5

    refused = lapel("forget", "--person", "Ana", "--yes")
    assert refused.status == 1 and memory.people.get("my sister").id in refused.err
    preview = lapel("forget", "--person", "my sister", "--dry-run").out
    going, _, kept = preview.partition("To be kept")
    assert SAID[2] in going.partition("may be about someone else")[2]
    assert SAID[1] in kept and SAID[1] not in going
    lapel("forget", "--person", "my sister", "--keep", turns[2].id, "--yes")
    assert memory.get_all(turn.id for turn in turns) == turns[1:]

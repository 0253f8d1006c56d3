"""Two copies of one hub's card."""

from lapel.store.ancestry import REMEMBERED
from lapel.sync.hub import seems_cloned
from tests.support.replicas import turn


def clone(hub, other):
    other.restore(hub.backup())
    other.pairing = hub.pairing


def test_a_clone_that_stays_in_use_is_noticed(hub, other):
    said = hub.put(turn("Ana likes tea and Ben likes rum"))
    hub.sync()
    clone(hub, other)
    hub.blank(said.id, "tea")
    other.blank(said.id, "rum")
    for each in (hub, other) * 3:
        each.sync()
    assert seems_cloned(other.store)
    assert (
        hub.text(said.id)
        == other.text(said.id)
        == "Ana likes [forgotten] and Ben likes [forgotten]"
    )
    other.sync()
    assert not seems_cloned(other.store)


def test_an_edit_beats_the_text_that_it_was_made_on(hub, other, cloud):
    said = hub.put(turn("Ana likes tea"))
    first = hub.begin()
    request = first.request()
    hub.edit(said.id, "Ana likes gin")
    clone(hub, other)
    first.receive(hub.deliver(request).payload)
    hub.sync()
    other.edit(said.id, "Ana likes port")
    other.sync()
    assert cloud.text(said.id) == "Ana likes port"


def test_an_older_copy_that_passes_unnoticed_undoes_no_edit(hub, other, cloud):
    said = hub.put(turn("Ana likes tea"))
    hub.edit(said.id, "Ana likes rum")
    clone(hub, other)
    hub.edit(said.id, "Ana likes gin")
    hub.sync()
    other.begin().request()  # which is lost, so that the next has an unused number
    other.sync()
    assert cloud.text(said.id) == other.text(said.id) == "Ana likes gin"
    assert "Ana likes rum" in cloud.history(said.id)


def test_a_copy_that_counts_more_versions_undoes_no_edit_with_the_clouds_old_text(
    hub, other, cloud
):
    said = hub.put(turn("Ana likes tea"))
    hub.sync()
    clone(hub, other)
    cloud.edit(said.id, "Ana likes gin")
    other.sync()
    for drink in ("rum", "port"):
        hub.edit(said.id, f"Ana likes {drink}")
    hub.sync()
    other.edit(said.id, "Ana likes cider")
    other.sync()
    hub.sync()
    assert cloud.text(said.id) == hub.text(said.id) == "Ana likes cider"


def test_an_older_copy_does_not_cost_the_newer_its_next_edit(hub, other, cloud):
    said = hub.put(turn("Ana likes tea"))
    clone(hub, other)
    hub.edit(said.id, "Ana likes rum")
    hub.sync_and_lose_the_reply()
    hub.edit(said.id, "Ana likes gin")
    other.sync()
    hub.sync()
    assert cloud.text(said.id) == hub.text(said.id) == "Ana likes gin"


def test_the_last_edit_wins_though_the_other_copy_has_made_more(hub, other, cloud):
    said = hub.put(turn("Ana likes tea"))
    hub.sync()
    clone(hub, other)
    for drink in ("rum", "port"):
        hub.edit(said.id, f"Ana likes {drink}")
    hub.sync()
    other.edit(said.id, "Ana likes cider")
    other.sync()
    hub.sync()
    assert {each.text(said.id) for each in (hub, other, cloud)} == {"Ana likes cider"}
    assert "Ana likes port" in cloud.history(said.id)


def test_an_old_copy_yields_after_more_changes_than_an_ancestry_names(hub, other, cloud):
    said = hub.put(turn("Ana likes tea"))
    hub.edit(said.id, "Ana likes rum")
    hub.refine(said.id, speaker="Ana")
    clone(hub, other)
    hub.edit(said.id, "Ana likes gin")
    for number in range(REMEMBERED + 1):
        hub.refine(said.id, speaker=f"Speaker {number}")
    hub.sync()
    other.sync()
    assert other.store.get(said.id).speaker == f"Speaker {REMEMBERED}"
    assert cloud.text(said.id) == "Ana likes gin"

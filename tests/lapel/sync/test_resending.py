"""One batch that the cloud answers more than once, perhaps across a backup or a restore."""

from lapel.sync.stream_state import TICKETS_KEPT
from tests.support.replicas import fact, turn


def test_a_cursor_from_after_the_clouds_backup_skips_nothing(hub, other, cloud):
    side = hub.begin()
    request = side.request()
    hub.deliver(request)
    backup = cloud.backup()
    lost = cloud.put(turn("Ana likes tea"))
    side.receive(hub.deliver(request).payload)
    cloud.restore(backup)
    new = other.put(turn("Ben likes rum"))
    other.sync()
    hub.sync()
    assert hub.shared().keys() == cloud.shared().keys() == {lost.id, new.id}


def test_a_repeat_that_reaches_a_restored_cloud_does_not_hide_the_restore(hub, cloud):
    backup = cloud.backup()
    lost = cloud.put(turn("Ana likes tea"))
    side = hub.begin()
    request = side.request()
    side.receive(hub.deliver(request).payload)
    cloud.restore(backup)
    new = cloud.put(turn("Ben likes rum"))
    hub.deliver(request)
    hub.sync()
    assert hub.shared().keys() == cloud.shared().keys() == {lost.id, new.id}


def test_any_answer_to_a_resent_batch_will_do(hub):
    hub.put(turn("Ana likes tea"))
    for taken in (0, 1, -1):
        side = hub.begin()
        request = side.request()
        replies = [hub.deliver(request) for _ in range(3)]
        side.receive(replies[taken].payload)
        assert hub.deliver(hub.begin().request()).refusal is None


def test_a_hub_that_hears_no_reply_for_long_is_still_in_step(hub):
    hub.put(turn("Ana likes tea"))
    hub.sync()
    request = hub.begin().request()
    for _ in range(2 * TICKETS_KEPT):
        assert hub.deliver(request).refusal is None
    assert hub.deliver(hub.begin().request()).refusal is None


def test_the_echo_of_a_fact_does_not_put_back_its_place_in_the_old_words(hub, cloud):
    said = hub.put(turn("Ana likes tea and rum"))
    hub.sync()
    made = hub.put(fact(said, "rum"))
    cloud.blank(said.id, "tea")
    hub.sync_and_lose_the_reply()
    hub.sync()
    cloud.blank(said.id, "rum")
    hub.sync()
    assert hub.text(made.id) is cloud.text(made.id) is None

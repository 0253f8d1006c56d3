"""What a hub sends again to a cloud that has been restored."""

from tests.support.replicas import fact, turn


def test_a_models_record_does_not_undo_an_edit_in_the_restored_cloud(hub, cloud):
    made = hub.put(fact(hub.put(turn("Ana likes tea")), "tea"))
    hub.sync()
    backup = cloud.backup()
    cloud.refine(made.id, text="likes tea")
    hub.sync()
    cloud.restore(backup)
    cloud.edit(made.id, "likes gin")
    hub.sync()
    assert cloud.text(made.id) == hub.text(made.id) == "likes gin"

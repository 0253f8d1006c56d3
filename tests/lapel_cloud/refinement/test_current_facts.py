"""Every replica answers with the fact that holds."""

from contextlib import closing

from tests.support.refinement import Household, say


def test_replicas_follow_a_move_and_its_undoing(tmp_path):
    with closing(Household(tmp_path)) as house:

        def answers():
            house.settle()
            return [each.ask("Where does Tom live?").text for each in (*house.hubs, house.cloud)]

        say(house.a, "My brother Tom lives in Leeds.")
        say(house.a, "Tom moved to Manchester.", days=1)
        assert all("Manchester" in each and "Leeds" not in each for each in answers())

        (old,) = (f for f in house.cloud.records("semantic", outdated=True) if f.outdated)
        house.cloud.restore(old.id)
        assert all("Leeds" in each and "Manchester" not in each for each in answers())

"""`lapel sim fleet`, and the kills and the fleet of `benchmarks/` at a small size."""

import json
from dataclasses import replace

import pytest

from benchmarks import fleet
from benchmarks.deployment import embedded, spread
from benchmarks.kills import Trial
from lapel import InputError
from lapel.store import Selection
from lapel.store.history import Cause
from lapel.types.records import Operation
from lapel_cloud.service.manager import running_cloud
from lapel_sim.fleet import cli, driver
from lapel_sim.fleet.plan import Faults, FleetPlan
from tests.support.clouds import free_port

PLAN = FleetPlan("fleet", hubs=3, per_account=2, records=2, seconds=0, patience=60)


@pytest.fixture(scope="module")
def servers(tmp_path_factory, usable_mosquitto, postgres):
    """The last two only show that the programs work: `spread` starts its own."""
    with spread(tmp_path_factory.mktemp("spread")) as cloud:
        yield cloud


def test_each_kind_of_fault_is_told_apart():
    first, *rest = [PLAN.turn(hub, number) for hub in (0, 1) for number in (0, 1)]
    assert not PLAN.faults("fleet-0", [first, *rest])
    assert PLAN.faults("fleet-0", rest) == Faults(lost=1)
    assert PLAN.faults("fleet-0", [first, ("copy", first[1]), *rest]) == Faults(doubled=1)
    assert PLAN.turn(2, 0)[0] == first[0]
    assert PLAN.faults("fleet-0", [PLAN.turn(2, 0), *rest]) == Faults(lost=1, crossed=1)


def test_a_fleet_finds_a_loss_and_leaves_other_accounts_alone(tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        cloud.directory.add_account("ana")

        def lose_one(line):
            if line.startswith("Checking"):
                cloud.directory.memory("fleet-1").store.remove(PLAN.turn(2, 0)[0])

        report = driver.drive(PLAN, cloud.directory, cloud.url, tmp_path, note=lose_one)
        assert list(cloud.directory.names().values()) == ["ana"]
        assert not cloud.directory.hubs.ids()
    assert (report.ok, report.records, report.errors) == (False, 6, [])
    assert report.faults == Faults(lost=2)  # in the cloud, and then on its hub


def test_a_cloud_needs_its_folder(tmp_path):
    with pytest.raises(InputError, match="--data"):
        cli.fleet(f"http://127.0.0.1:{free_port()}", tmp_path / "missing")
    assert not (tmp_path / "missing").exists()


def test_kills_of_the_embedded_cloud_and_the_hub_lose_nothing_and_faults_would_show(tmp_path):
    with embedded(tmp_path) as cloud:
        trial = Trial(tmp_path, cloud, seed=0)
        outcome = trial.run(2)
        assert len(outcome.kills) == 2 and not outcome.faults
        cloud.web.kill()
        with trial.sides.hub() as store:
            lost, doubled, repeated = store.select(Selection())[:3]
            store.remove(lost.id)
            store.put(replace(doubled, id="copy"))
            store.put(repeated, Cause(Operation.UPDATE, "again"))
        trial.sides.check()
    found = ("lost", "doubled", "revived or unknown", "applied twice")
    assert outcome.faults == {f"{fault} on the hub": 1 for fault in found}


def test_kills_of_mosquitto_and_postgresql_lose_nothing(servers, tmp_path):
    trial = Trial(tmp_path, servers, seed=0)
    trial.victims = ["broker", "database"]  # the other tests kill a hub and a worker
    outcome = trial.run(2)
    with servers.directory() as directory:
        directory.delete_account("wearer")
    assert len(outcome.kills) == 2 and not outcome.faults


def test_a_fleet_outlasts_a_worker(servers):
    report = fleet.run(servers, hubs=4, per_account=2, records=20, seconds=2)
    assert not servers.workers[0].running
    assert report["ok"] and report["records"] == 80, json.dumps(report)
    assert report["lag_seconds"]["median"] <= report["lag_seconds"]["worst"]

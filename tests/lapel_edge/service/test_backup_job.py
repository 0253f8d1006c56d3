from datetime import UTC, datetime

import pytest

from lapel.maintenance.backup import create, schedule
from lapel.maintenance.backup.recovery_key import RecoveryKey
from lapel.maintenance.backup.state import backup_status, first_recovery_key, set_recovery_key
from lapel_edge.service.backup_job import BackupSchedule
from lapel_edge.service.hub import running_hub
from lapel_edge.uplink.health_report import build_health_report
from tests.support.clouds import until
from tests.support.hubs import Machine


@pytest.fixture
def after(memory, usb, home):
    """Lets hours pass on a hub with a schedule, and returns the numbers of its backups."""
    machine = Machine()
    memory.store.clock = lambda: datetime.fromtimestamp(machine.clock.wall(), UTC)
    changes = {"backup.to": str(usb / "lapel"), "backup.keep": 2}
    memory.settings = memory.settings.changed(changes, home)
    job = BackupSchedule(memory, machine.clock)

    def wait(hours):
        machine.uptime += hours * 3600
        job.tick()
        return sorted(int(path.name.split("-")[2]) for path in usb.glob("lapel/*.lapel-backup"))

    return wait


def warned(memory, words):
    return any(words in warning for warning in backup_status(memory).warnings)


def test_it_backs_up_daily_and_rotates(memory, key, after):
    assert [after(hours) for hours in (0, 23, 1, 24)] == [[1], [1], [1, 2], [2, 3]]
    assert build_health_report(memory).last_backup == memory.store.clock()


def test_it_waits_for_a_key_and_follows_a_new_one(memory, after):
    assert after(0) == [] and warned(memory, "lapel recovery-key")
    first_recovery_key(memory)
    assert after(1) == [1]
    set_recovery_key(memory.store, RecoveryKey.new())
    assert warned(memory, "new recovery key")
    assert after(1) == [1, 2] and not warned(memory, "recovery")
    assert [after(24) for _ in range(3)][-1] == [1, 4, 5]


def test_an_unplugged_disk_is_a_warning_until_it_is_back(memory, key, after, usb, monkeypatch):
    for module in (create, schedule):
        monkeypatch.setattr(module, "on_same_disk", lambda *_: not (usb / "mounted").exists())
    (usb / "mounted").touch()
    assert after(0) == [1] and not backup_status(memory).warnings
    away = usb.rename(usb.with_name("away"))
    usb.mkdir()  # its mount point stays
    assert after(24) == [] and not list(usb.iterdir())
    assert warned(memory, "unplugged") and not warned(memory, "no recent backup")
    assert after(7 * 24) == [] and warned(memory, "no recent backup")
    away.replace(usb)
    assert after(1) == [1, 2] and not backup_status(memory).warnings


def test_a_running_hub_starts_a_schedule_that_is_set_meanwhile(memory, key, usb, home):
    with running_hub(memory):
        memory.settings.changed({"backup.to": str(usb)}, home).save(home)
        until(lambda: memory.store.meta("last_backup"))
    assert len(list(usb.glob("*.lapel-backup"))) == 1

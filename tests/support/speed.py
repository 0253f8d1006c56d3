"""Which tests `--fast` leaves out, and how many workers `--numprocesses auto` starts."""

import os
import re
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]

# Folders, files or single tests that take seconds: they hear, see, start processes or wait.
# A test that needs another program is slow without being listed. Tune this with `--durations`.
SLOW = """
    formats
    install
    lapel/maintenance/backup/test_ledger.py
    lapel/maintenance/backup/test_replaced.py
    lapel/maintenance/backup/test_with_repair_and_rekey.py
    lapel/maintenance/test_key_rotation.py
    lapel/maintenance/test_repair.py
    lapel/models/test_cache.py
    lapel/models/test_siglip.py
    lapel/models/test_text.py
    lapel/models/test_voice.py
    lapel/models/test_whisper.py
    lapel/privacy/test_health_talk.py
    lapel/privacy/test_properties.py
    lapel/privacy/test_unmask.py
    lapel/reasoning/talk/test_reader.py
    lapel/recall/test_ask.py
    lapel/recall/test_brief.py
    lapel/sync/test_schedules.py
    lapel/test_chat_llm.py
    lapel/test_people.py
    lapel/write/test_any_text.py
    lapel/write/test_both_true.py
    lapel/write/test_completion.py
    lapel/write/test_core.py
    lapel/write/test_generated_text.py
    lapel/write/test_llm_consolidation.py
    lapel/write/test_short_talk.py
    lapel/write/test_updates.py
    lapel_cloud/backups
    lapel_cloud/cli/test_administration.py
    lapel_cloud/cli/test_serve.py
    lapel_cloud/mqtt/test_embedded.py
    lapel_cloud/mqtt/test_mosquitto.py
    lapel_cloud/refinement/test_llm_pass.py
    lapel_cloud/refinement/test_llm_talk.py
    lapel_cloud/refinement/test_merges.py
    lapel_cloud/service/test_outages.py
    lapel_cloud/test_deployment.py
    lapel_cloud/test_forget_requests.py
    lapel_cloud/test_talk.py
    lapel_cloud/test_tls.py
    lapel_cloud/web/test_oauth.py
    lapel_edge/cli/test_start_up.py
    lapel_edge/capture/test_locked.py
    lapel_edge/cli/test_backups.py
    lapel_edge/cli/test_commands.py
    lapel_edge/cli/test_devices.py
    lapel_edge/cli/test_passphrases.py
    lapel_edge/cli/test_voices.py
    lapel_edge/devices/test_cameras.py
    lapel_edge/devices/test_folder.py
    lapel_edge/devices/test_omi.py
    lapel_edge/doctor
    lapel_edge/hearing/test_commands.py
    lapel_edge/hearing/test_listener.py
    lapel_edge/ingest
    lapel_edge/notifications
    lapel_edge/pipeline
    lapel_edge/seeing
    lapel_edge/service/test_background_llm.py
    lapel_edge/service/test_cloud_rules.py
    lapel_edge/service/test_run.py
    lapel_edge/service/test_sync_job.py
    lapel_edge/spool/test_purge.py
    lapel_edge/uplink/test_sync_run.py
    lapel_edge/voices
    lapel_edge/web/test_lan_and_unlock.py
    lapel_edge/web/test_uploads.py
    lapel_sim/test_demo.py
    lapel_sim/test_fleet.py
    lapel_sim/test_glasses.py
    lapel_sim/test_pendant_to_memory.py
    lapel_web/auth
    lapel_web/browser
    lapel_web/pages/test_knowledge.py
    lapel_web/pages/test_pages.py
    lapel_web/pages/test_people.py
    lapel_web/rest/test_openapi.py
    lapel_web/rest/test_views.py
    lapel_web/test_cloud_consent.py
    lapel_web/test_mcp.py
    lapel_web/test_mem0.py
    lapel_web/test_private_records.py
    lapel_web/test_read_log.py
    test_docs.py
    test_power_cuts.py
""".split()  # noqa: SIM905
# Quick tests among those, so that `--fast` reaches every package.
KEPT = """
    lapel/maintenance/test_repair.py::test_an_index_that_disagrees_is_rebuilt_in_place
    lapel_edge/doctor/test_checks.py::test_a_key_that_is_exposed_or_missing_is_reported
    lapel_edge/ingest/test_files.py::test_text_in_any_encoding
    lapel_edge/pipeline/test_worker.py::test_a_small_step_after_days_is_drift_and_moves_nothing
    lapel_edge/seeing/test_watcher.py::test_the_sharpest_frame_of_a_run_is_kept
    lapel_edge/voices/test_speakers.py::test_an_unsure_voice_is_unknown
    lapel_web/auth/test_logins.py::test_a_hubs_scopes
    lapel_web/test_mcp.py::test_filters_take_whole_local_days
""".split()  # noqa: SIM905

# These are asked for while a test runs, so only its parameters give them away.
_SERVERS = re.compile(r"\[.*(postgres|mosquitto)")
_BYTES_PER_WORKER = 3 * 2**30  # each loads the models, and some start a hub that does too


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="leave out the slow tests")


def pytest_ignore_collect(collection_path, config):
    """Even importing the slow files takes seconds."""
    if config.getoption("fast") and collection_path.is_relative_to(TESTS):
        name = collection_path.relative_to(TESTS).as_posix()
        if _is_listed(name) and not any(each.startswith(name) for each in KEPT):
            return True
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("fast"):
        config.hook.pytest_deselected(items=[item for item in items if _is_slow(item)])
        items[:] = [item for item in items if not _is_slow(item)]


def _is_listed(name):
    return any(name == each or name.startswith((f"{each}/", f"{each}::")) for each in SLOW)


def _is_slow(item):
    """Every fixture that needs another program uses `unavailable`."""
    if "unavailable" in item.fixturenames or _SERVERS.search(item.name):
        return True
    name = item.nodeid.removeprefix("tests/").partition("[")[0]
    return _is_listed(name) and name not in KEPT


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers(config):
    """One for each core, as far as memory and the named files go. None rather than one."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    workers = min((yield), round(memory / _BYTES_PER_WORKER))
    paths = {each.partition("::")[0] for each in config.args}
    if all(path.endswith(".py") for path in paths):
        workers = min(workers, len(paths))
    shows_output = config.getoption("capture") == "no" or config.getoption("trace")
    return 0 if workers < 2 or shows_output else workers

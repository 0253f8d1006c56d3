"""Mem0's unmodified TypeScript client, run by Node.js against a hub and a cloud."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lapel_cloud.accounts.scopes import CloudTokenScope
from lapel_cloud.service.manager import running_cloud
from tests.lapel_web.test_mem0 import running_hub


@pytest.fixture
def run_client(tmp_path, unavailable):
    node, modules = shutil.which("node"), os.environ.get("LAPEL_TEST_NODE_MODULES", "")
    if not (node and modules and Path(modules, "mem0ai").is_dir()):
        unavailable("node is not on PATH, or mem0ai is not in LAPEL_TEST_NODE_MODULES")
    env = {"NODE_PATH": modules, "MEM0_TELEMETRY": "false", "MEM0_DIR": str(tmp_path / "mem0")}

    def run(*arguments):
        command = [node, Path(__file__).with_name("mem0_client.cjs"), *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr

    return run


def test_on_a_hub(run_client, tmp_path):
    with running_hub(tmp_path / "hub") as hub:
        run_client(hub.url, hub.token, hub.read_token)


def test_in_a_cloud_whose_account_has_a_name_that_fits_no_header(run_client, tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        token = cloud.directory.add_account("지우")
        reads = cloud.directory.tokens.add(cloud.directory.id_of("지우"), CloudTokenScope.READ)[1]
        run_client(cloud.url, token, reads)

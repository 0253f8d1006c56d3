import os

import pytest

from lapel_cloud.service.manager import running_cloud
from tests.support.clouds import Wiretap


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("LAPEL_CLOUD_")]:
        monkeypatch.delenv(name)
    return tmp_path / "cloud"


@pytest.fixture
def wiretap():
    return Wiretap()


@pytest.fixture
def cloud(data, wiretap):
    with running_cloud(data, tap=wiretap) as cloud:
        yield cloud

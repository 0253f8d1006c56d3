import pytest

from lapel_cloud.directory import KEY_FILE_VARIABLE, PASSPHRASE_VARIABLE
from lapel_cloud.manager import running_cloud
from tests.clouds import Wiretap


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    for name in (KEY_FILE_VARIABLE, PASSPHRASE_VARIABLE, "LAPEL_CLOUD_DATA"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "cloud"


@pytest.fixture
def wiretap():
    return Wiretap()


@pytest.fixture
def cloud(data, wiretap):
    with running_cloud(data, tap=wiretap) as cloud:
        yield cloud

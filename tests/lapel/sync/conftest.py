import pytest

from tests.support.replicas import Hub, Replica


@pytest.fixture
def cloud(tmp_path):
    replica = Replica(tmp_path / "cloud.db")
    yield replica
    replica.close()


@pytest.fixture
def hub(tmp_path, cloud):
    replica = Hub(tmp_path / "hub.db", cloud)
    yield replica
    replica.close()


@pytest.fixture
def other(tmp_path, cloud):
    replica = Hub(tmp_path / "other.db", cloud)
    yield replica
    replica.close()

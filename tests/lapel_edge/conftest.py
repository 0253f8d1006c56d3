from contextlib import closing

import pytest

from tests.support.hubs import SteppedHub


@pytest.fixture
def hub(memory):
    with closing(SteppedHub(memory)) as stepped:
        yield stepped

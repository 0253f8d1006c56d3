"""A running hub has its LLM read in the background, and never waits for the endpoint."""

import signal
import socket
import threading
import time
from datetime import timedelta

import httpx
import pytest

from lapel import LapelError, Memory
from lapel.settings import LlmSettings, Settings
from lapel.write import background
from lapel_bridge import Audio
from lapel_edge.service.hub import running_hub
from tests.lapel.reasoning.test_llm import llm_alone  # noqa: F401
from tests.lapel_edge.service.test_run import hub_process
from tests.support.hubs import recording, said
from tests.support.llms import Endpoint

pytestmark = pytest.mark.usefixtures("llm_alone")

ROOTS = "Ana put down roots in Porto"


class BlockedEndpoint(Endpoint):
    """It routes at once, and then hangs in the reasoner's pool of threads until it is released."""

    def __init__(self):
        super().__init__()
        self.hanging, self.released = threading.Event(), threading.Event()
        self.extracts(ROOTS, "Ana", "lives_in", "Porto")

    def __call__(self, request):
        if b'"Routes"' not in request.content:
            self.hanging.set()
            self.released.wait(600)
        return super().__call__(request)


@pytest.fixture
def endpoint():
    blocked = BlockedEndpoint()
    yield blocked
    blocked.released.set()


@pytest.fixture
def memory(home, endpoint):
    Settings(llm=LlmSettings(url="http://127.0.0.1:9/v1")).save(home)
    transport = httpx.MockTransport(endpoint)
    with Memory.open(home, llm_transport=transport) as opened:
        yield opened


def facts(memory):
    return [(each.text, each.author) for each in memory.records("semantic")]


def test_transcription_goes_on_while_the_endpoint_hangs(memory, endpoint):
    with running_hub(memory) as hub:
        memory.add(ROOTS)
        assert endpoint.hanging.wait(20)  # sooner than it looks for jobs by itself
        feed = hub.feed("pin", "me")
        feed.put(Audio(feed.now(), recording("evening")))
        deadline = time.monotonic() + 120
        while "chicago" not in said(memory):
            assert time.monotonic() < deadline
            with pytest.raises(LapelError, match="still"):
                hub.drain(1)
        assert facts(memory) == []
        endpoint.released.set()
        hub.drain()
        assert facts(memory) == [(ROOTS, "llm")]
        assert memory.filing.backlog().waiting == 0 and not memory.filing.is_behind


def test_stopping_abandons_a_hung_request_and_the_next_start_reads_its_turns(memory, endpoint):
    before = set(threading.enumerate())
    with running_hub(memory):
        memory.add(ROOTS)
        assert endpoint.hanging.wait(20)
        began = time.monotonic()
    assert time.monotonic() - began < 20
    left = [each for each in set(threading.enumerate()) - before if "ThreadPool" in each.name]
    assert left == []  # Python would wait for those at exit
    backlog = memory.filing.backlog()
    assert (backlog.waiting, backlog.error) == (1, None)

    endpoint.released.set()
    with running_hub(memory) as hub:
        hub.drain()
        assert facts(memory) == [(ROOTS, "llm")]


def test_lapel_run_exits_while_a_real_endpoint_keeps_it_waiting(home, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        Settings(llm=LlmSettings(url=url, timeout=600)).save(home)
        with Memory.open(home) as memory, memory.filing.in_background():
            memory.add(ROOTS)
            first, _ = silent.accept()
        with first, hub_process(tmp_path / "log") as (process, _), silent.accept()[0]:
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
    with Memory.open(home) as memory:
        backlog = memory.filing.backlog()
    assert (backlog.waiting, backlog.error) == (1, None)


def test_refile_still_waits_for_the_llm(memory, endpoint):
    endpoint.released.set()
    endpoint.fault = lambda request: httpx.Response(503)
    with memory.filing.in_background():
        memory.add(ROOTS)
        assert memory.filing.wait_for_background(20)
        assert "HTTP 503" in memory.filing.backlog().error
        endpoint.fault = None
        memory.refile()
        assert facts(memory) == [(ROOTS, "llm")]


def test_a_write_waits_for_the_llm_again_once_the_host_has_stopped(memory, endpoint):
    endpoint.released.set()
    with memory.filing.in_background():
        pass
    memory.add(ROOTS)
    assert facts(memory) == [(ROOTS, "llm")]


def test_a_failed_batch_is_read_again_with_no_further_write(home, endpoint, monkeypatch):
    monkeypatch.setattr(background, "_LOOK_SECONDS", 0.05)
    Settings(llm=LlmSettings(url="http://127.0.0.1:9/v1")).save(home)
    endpoint.released.set()
    endpoint.fault = lambda request: httpx.Response(503)
    transport = httpx.MockTransport(endpoint)
    with (
        Memory.open(home, clock=lambda: endpoint.now, llm_transport=transport) as memory,
        memory.filing.in_background(),
    ):
        memory.add(ROOTS)
        assert memory.filing.wait_for_background(20) and memory.filing.backlog().error
        endpoint.fault = None
        endpoint.now += timedelta(minutes=1)
        deadline = time.monotonic() + 20
        while not facts(memory):
            assert time.monotonic() < deadline
            time.sleep(0.05)

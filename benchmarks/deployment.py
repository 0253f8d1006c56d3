"""A cloud as real processes on loopback, any of which can be killed and started again."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from lapel_cloud.accounts.directory import Directory
from tests.support.brokers import Mosquitto, running_mosquitto
from tests.support.clouds import free_port
from tests.support.postgres import Postgres, running_postgres

LAPEL = Path(sys.executable).with_name("lapel")
WAIT = 120


def environment(**more: object) -> dict[str, str]:
    """Without the variables that would point a command at the user's own hub or cloud."""
    kept = {k: v for k, v in os.environ.items() if k == "LAPEL_MODELS" or k[:6] != "LAPEL_"}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start would compile Lapel anew
    return kept | {"OMP_NUM_THREADS": "1"} | {name: str(value) for name, value in more.items()}


class Command:
    """`lapel …`, with its output in a log."""

    def __init__(self, log: Path, *arguments: object, port: int = 0, **variables: object) -> None:
        """With a `port`, it is ready once `/healthz` there says so."""
        self._log = log
        self._arguments = [str(LAPEL), *map(str, arguments)]
        self._port = port
        self._environment = environment(**variables)
        self._process: subprocess.Popen | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def cpu_ticks(self) -> int:
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    @property
    def last_words(self) -> str:
        return self._log.read_text()[-1500:]

    def launch(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._arguments, stdout=log, stderr=log, env=self._environment
            )

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + WAIT
        with httpx.Client(verify=False, trust_env=False) as client:  # no TLS, so no CAs to load
            while self.running and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if client.get(f"http://127.0.0.1:{self._port}/healthz").is_success:
                        return
                time.sleep(0.05)
        raise RuntimeError(f"{self._log.stem} is not ready: {self.last_words}")

    def wait(self) -> int:
        return self._process.wait(WAIT)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


@dataclass(slots=True)
class Deployment:
    data: Path
    url: str
    web: Command
    """When embedded, it is the broker, the worker and the database too."""
    workers: list[Command] = field(default_factory=list)
    broker: Mosquitto | None = None
    postgres: Postgres | None = None
    database: str | None = None

    def directory(self) -> Directory:
        return Directory(self.data, database=self.database)


@contextmanager
def embedded(folder: Path) -> Iterator[Deployment]:
    data, port = folder / "cloud", free_port()
    options = ("--data", data, "--port", port, "--mqtt-port", free_port())
    web = Command(folder / "serve.log", "cloud", "serve", *options, port=port)
    with _started([web]):
        yield Deployment(data, f"http://127.0.0.1:{port}", web)


@contextmanager
def spread(folder: Path) -> Iterator[Deployment]:
    """Mosquitto, PostgreSQL, a web process and two workers."""
    with (
        running_mosquitto(folder / "mosquitto") as broker,
        running_postgres(folder / "postgres", durable=True) as postgres,
    ):
        data, database, port = folder / "cloud", postgres.fresh_url(), free_port()
        options = ("--data", data, "--database", database, "--broker", broker.url)

        def command(name: str, port: int, *arguments: str) -> Command:
            log = folder / f"{name}.log"
            return Command(log, "cloud", *arguments, *options, "--port", port, port=port)

        web = command("serve", port, "serve", "--no-worker")
        workers = [command(f"worker-{number}", free_port(), "worker") for number in (1, 2)]
        with _started([web, *workers]):
            url = f"http://127.0.0.1:{port}"
            yield Deployment(data, url, web, workers, broker, postgres, database)


@contextmanager
def _started(commands: list[Command]) -> Iterator[None]:
    with ExitStack() as stack:
        for command in commands:
            stack.callback(command.kill)
            command.launch()
        for command in commands:
            command.wait_until_ready()
        yield

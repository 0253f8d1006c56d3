"""A real PostgreSQL with pgvector, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import psycopg
import pytest

PASSWORD = "s3cret-of-the-database"
_WAIT = 60


def programs():
    """The folder of the server's programs, or None."""
    for folder in (os.environ.get("LAPEL_TEST_POSTGRES_BIN"), None):
        if found := shutil.which("initdb", path=folder):
            return Path(found).resolve().parent
    return None


class Postgres:
    def __init__(self, folder, durable):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self._settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "dynamic_shared_memory_type": "mmap",  # so that a kill leaves nothing in /dev/shm
            "fsync": "on" if durable else "off",
        }
        self._numbers = count()
        self._process = None

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def fresh_url(self, *, superuser=True, pgvector=True):
        """An empty database. Without `superuser`, its user merely owns it."""
        name = f"lapel_{next(self._numbers)}"
        user = "postgres" if superuser else name
        if not superuser:
            self.run(f"CREATE USER {name} PASSWORD '{PASSWORD}'")
        self.run(f"CREATE DATABASE {name} OWNER {user}")
        if pgvector and not superuser:
            self.run("CREATE EXTENSION vector", name)
        return self.url(name, user)

    def run(self, sql, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            connection.execute(sql)

    def lack(self):
        """Why Lapel cannot run on this server, or None."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            if connection.info.server_version < 140_000:
                return "is older than version 14"
            try:
                with connection.transaction(force_rollback=True):
                    connection.execute("CREATE EXTENSION vector")
                    connection.execute("SELECT '[1]'::halfvec")
            except psycopg.Error:
                return "lacks pgvector 0.7 or later"
        return None

    def create(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "password").write_text(PASSWORD)
        options = ["-U", "postgres", "-A", "scram-sha-256", "--pwfile", self.folder / "password"]
        process = self._spawn("initdb", *options, "-E", "UTF8", "--locale=C", "--no-sync")
        assert process.wait(_WAIT) == 0, self._log()

    def start(self):
        """Returns once it takes connections. Its data and its port stay as they were."""
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        deadline = time.monotonic() + _WAIT
        while True:
            # It refuses to start while a killed server's last process is still going.
            if self._process is None or self._process.poll() is not None:
                self._process = self._spawn("postgres", *settings)
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, self._log()
                time.sleep(0.05)

    def kill(self):
        """SIGKILL for the server and each of its processes."""
        if self._process is None:
            return
        pid = self._process.pid
        self._process.send_signal(signal.SIGSTOP)
        listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False)
        for child in listed.stdout.split():
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._process = None

    def stop(self):
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait(_WAIT)
            self._process = None

    def _spawn(self, program, *arguments):
        folder = programs()
        assert folder, "PostgreSQL is not on PATH, nor in LAPEL_TEST_POSTGRES_BIN"
        command = [*_unprivileged(), folder / program, "-D", self.folder / "data", *arguments]
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, stdin=subprocess.DEVNULL)

    def _log(self):
        return (self.folder / "log").read_text()[-2000:]


def _unprivileged():
    """PostgreSQL will not run as root. In a user namespace it still reaches root's folders."""
    return [] if os.geteuid() else ["unshare", "--user", "--map-user=65534", "--map-group=65534"]


@contextmanager
def running_postgres(folder, *, durable=False):
    """Without `durable` it skips fsync, which survives a kill but not a power cut."""
    server = Postgres(Path(folder), durable)
    server.create()
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory, unavailable):
    if programs() is None:
        unavailable("PostgreSQL is not on PATH, nor in LAPEL_TEST_POSTGRES_BIN")
    if not shutil.which("pgrep"):
        unavailable("pgrep, which finds PostgreSQL's processes, is not on PATH")
    with ExitStack() as stack:
        try:
            server = stack.enter_context(running_postgres(tmp_path_factory.mktemp("postgres")))
        except (AssertionError, OSError) as error:
            unavailable(f"The PostgreSQL in {programs()} does not start: {error}")
        if lack := server.lack():
            unavailable(
                f"The PostgreSQL in {programs()} {lack}: name another in LAPEL_TEST_POSTGRES_BIN"
            )
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.fresh_url()

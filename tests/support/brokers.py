"""A real Mosquitto on loopback, started from the configuration that the project ships."""

import getpass
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.clouds import WAIT, free_port

DEPLOYMENT = Path(__file__).parents[2] / "cloud"
PASSWORD = "s3cret/of the@admin"
MISSING = "Mosquitto 2 is not installed, with mosquitto_ctrl and its dynamic security plugin"


def program(name):
    return shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


def _plugin():
    prefix = Path(program("mosquitto") or "/usr/sbin/mosquitto").resolve().parent.parent
    name = "mosquitto_dynamic_security.so"
    return next((found for at in ("lib*", "lib/*") for found in prefix.glob(f"{at}/{name}")), None)


def has_mosquitto():
    return bool(program("mosquitto") and program("mosquitto_ctrl") and _plugin())


def adapted(name, changes):
    """One of the deployment's files, with its paths and ports changed for this machine."""
    text = (DEPLOYMENT / name).read_text()
    for pattern, replacement in changes.items():
        text, found = re.subn(pattern, str(replacement), text, flags=re.MULTILINE)
        assert found, f"{name} no longer has {pattern}"
    return text


class Server:
    """A program that listens on a port of loopback."""

    def __init__(self, command, port, log):
        self.port, self.log = port, log
        self._command = command
        self._process = None

    def start(self):
        """Returns once it listens."""
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        deadline = time.monotonic() + WAIT
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.01)
        self.kill()
        raise RuntimeError(f"{self._command[0]} did not start: {self.log.read_text()}")

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()


class Mosquitto(Server):
    def __init__(self, folder, port, tls):
        self._state, configuration = folder / "dynamic-security.json", folder / "mosquitto.conf"
        changes = {
            r"^plugin .*": f"plugin {_plugin()}",
            "/mosquitto/data": folder,
            r"^listener 1883": f"listener {port} 127.0.0.1",
        }
        if tls:
            changes |= {"^#certfile .*": f"certfile {tls[0]}", "^#keyfile .*": f"keyfile {tls[1]}"}
        # As root it would change to a user who cannot read the folder.
        configuration.write_text(f"user {getpass.getuser()}\n{adapted('mosquitto.conf', changes)}")
        super().__init__([program("mosquitto"), "-c", configuration], port, folder / "log")
        self.url = f"mqtt{'s' if tls else ''}://admin:{quote(PASSWORD, safe='')}@127.0.0.1:{port}"
        self.forget()

    def forget(self):
        """Leaves it as `mosquitto_ctrl dynsec init` does. Call it while it is down."""
        self._state.unlink(missing_ok=True)
        command = [program("mosquitto_ctrl"), "dynsec", "init", self._state, "admin", PASSWORD]
        subprocess.run(command, check=True, capture_output=True)


@contextmanager
def running_mosquitto(folder, *, port=None, tls=None):
    """`tls` is the files of a certificate and its key. It has `.url`, `.kill()` and `.start()`."""
    if not has_mosquitto():
        raise RuntimeError(MISSING)
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    broker = Mosquitto(folder, port or free_port(), tls)
    broker.start()
    try:
        yield broker
    finally:
        broker.kill()


@pytest.fixture(scope="session")
def usable_mosquitto(tmp_path_factory, unavailable):
    try:
        with running_mosquitto(tmp_path_factory.mktemp("mosquitto")):
            pass
    except (RuntimeError, subprocess.CalledProcessError) as error:
        unavailable(str(error))


@pytest.fixture
def mosquitto(tmp_path, usable_mosquitto):
    with running_mosquitto(tmp_path / "mosquitto") as broker:
        yield broker

"""Starting the cloud's side of MQTT, on the embedded broker or on Mosquitto."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from lapel import LapelError, StoreError
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.mqtt.acl import MANAGER, Access
from lapel_cloud.mqtt.addresses import BrokerLogin
from lapel_cloud.mqtt.dynsec import BrokerError, BrokerSetupError
from lapel_cloud.mqtt.embedded import GuardedBroker, Listeners, Tap
from lapel_cloud.mqtt.mosquitto import LOOK_SECONDS, Mosquitto
from lapel_cloud.mqtt.worker import SyncWorker
from lapel_cloud.service.background import in_background, repeat
from lapel_web.server.run import listen, local_address
from lapel_web.server.tls import Tls

_log = logging.getLogger(__name__)

_START_SECONDS = 60
_SUBSCRIBE_SECONDS = 10


@dataclass(frozen=True, slots=True)
class BrokerService:
    """This process's part in sync."""

    directory: Directory
    login: BrokerLogin
    worker: SyncWorker | None
    mosquitto: Mosquitto | None = None

    def is_ready(self) -> bool:
        """Whether the broker and the database both answer, and every account can be written."""
        if self.worker and (self.worker.found_disk_full or not self.worker.subscribed.is_set()):
            return False
        if self.mosquitto and not self.mosquitto.is_ready():
            return False
        with suppress(StoreError):
            self.directory.check_storage()
            return True
        return False


@contextmanager
def embedded_broker(
    directory: Directory, outer: socket.socket | None, tls: Tls | None, tap: Tap | None
) -> Iterator[BrokerService]:
    """Run the embedded broker and a worker.

    `outer` is the hubs' port, or None if they all come through the web port.
    """
    with ExitStack() as stack:
        inner = outer
        if inner is None or tls:  # the certificate need not be good for loopback
            inner = stack.enter_context(listen("127.0.0.1", 0, "", allow_plain_text=False))
        listeners = {inner: None, **({outer: tls.context} if outer and tls else {})}
        access = Access(directory.hubs)
        login = BrokerLogin(*local_address(inner), MANAGER, access.manager_password)
        stack.enter_context(in_background("broker", partial(_broker, listeners, access, tap)))
        worker = stack.enter_context(SyncWorker(directory, login))
        if not worker.subscribed.wait(_START_SECONDS):
            raise LapelError("The cloud's broker did not start")
        yield BrokerService(directory, login, worker)


@contextmanager
def outside_broker(
    directory: Directory, admin: BrokerLogin, *, with_worker: bool
) -> Iterator[BrokerService]:
    """Keep an outside broker's logins up to date, and run a worker if `with_worker`.

    It starts even while the broker is away, but not with a login or a CA that is wrong.
    """
    with ExitStack() as stack:
        mosquitto = stack.enter_context(closing(Mosquitto(directory, admin)))
        try:
            mosquitto.keep_in_step()
        except BrokerSetupError:
            raise
        except BrokerError as error:
            _log.warning("Starting without the broker: %s", error)
        keep = partial(repeat, "Keeping the broker's logins", mosquitto.keep_in_step, LOOK_SECONDS)
        stack.enter_context(in_background("logins", keep))
        worker = None
        if with_worker:
            worker = SyncWorker(directory, mosquitto.worker, mosquitto.subscription)
            stack.enter_context(worker)
            if mosquitto.is_ready():
                worker.subscribed.wait(_SUBSCRIBE_SECONDS)
        yield BrokerService(directory, admin, worker, mosquitto)


def _broker(listeners: Listeners, access: Access, tap: Tap | None, stop: threading.Event) -> None:
    async def serve() -> None:
        async with GuardedBroker(access, tap).serving(listeners):
            while not stop.is_set():
                await asyncio.sleep(0.1)

    asyncio.run(serve())

"""The whole cloud in one process: the broker, the sync worker and the web app."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from lapel import LapelError, StoreError
from lapel_cloud.access import Access
from lapel_cloud.broker import GuardedBroker, Listeners, Tap
from lapel_cloud.directory import Directory
from lapel_cloud.metrics import metrics_router
from lapel_cloud.pairing import pairing_router
from lapel_cloud.worker import Worker
from lapel_web import create_app
from lapel_web.rates import RateLimit
from lapel_web.serving import http_url, listen, local_address, serving
from lapel_web.tls import Tls

_log = logging.getLogger(__name__)

_START_SECONDS = 60
_TIDY_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Cloud:
    url: str
    mqtt_port: int
    directory: Directory

    def login_link(self, name: str) -> str:
        return self.directory.login_link(name, self.url)


@contextmanager
def running_cloud(
    data: str | os.PathLike[str],
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    mqtt_port: int = 0,
    allow_plain_text: bool = False,
    tls: Tls | None = None,
    rate_limit: int = 0,
    tap: Tap | None = None,
) -> Iterator[Cloud]:
    """Run a cloud in background threads, ready on entry. By default it takes free ports.

    `rate_limit` is each account's REST requests a minute, or 0 for any number.
    """
    with ExitStack() as stack:
        web, mqtt = (
            stack.enter_context(
                listen(host, number, option, allow_plain_text=allow_plain_text, tls=tls)
            )
            for number, option in ((port, "--port"), (mqtt_port, "--mqtt-port"))
        )
        directory = stack.enter_context(Directory(data))
        cloud = Cloud(http_url(web, tls), local_address(mqtt)[1], directory)
        directory.note_url(cloud.url)
        stack.enter_context(_in_background("tidying", partial(_tidy, directory)))

        access = Access(directory.hubs)
        # The worker has a port of its own, since the certificate need not be good for loopback.
        inner = (
            stack.enter_context(listen("127.0.0.1", 0, "", allow_plain_text=False)) if tls else mqtt
        )
        listeners = {inner: None, mqtt: tls.context if tls else None}
        worker = Worker(directory, *local_address(inner), access.manager_password)
        stack.enter_context(_in_background("broker", partial(_broker, listeners, access, tap)))
        stack.enter_context(worker)
        if not worker.subscribed.wait(_START_SECONDS):
            raise LapelError("The cloud's broker did not start")

        routers = [
            pairing_router(directory.hubs, cloud.mqtt_port, mqtt_tls=bool(tls)),
            metrics_router(directory, worker),
        ]
        app = create_app(
            directory,
            routers=routers,
            rate_limit=RateLimit(rate_limit) if rate_limit else None,
            ready=worker.subscribed.is_set,
        )
        stack.enter_context(serving(web, app, tls))
        yield cloud


def _broker(listeners: Listeners, access: Access, tap: Tap | None, stop: threading.Event) -> None:
    async def serve() -> None:
        async with GuardedBroker(access, tap).serving(listeners):
            while not stop.is_set():
                await asyncio.sleep(0.1)

    asyncio.run(serve())


def _tidy(directory: Directory, stop: threading.Event) -> None:
    while not stop.wait(_TIDY_SECONDS):
        try:
            directory.erase_deleted()
        except StoreError as error:
            _log.error("A deleted account is not erased yet: %s", error)


@contextmanager
def _in_background(name: str, work: Callable[[threading.Event], None]) -> Iterator[None]:
    """`work` runs until the event that it is given is set."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=[stop], name=f"lapel-{name}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()

"""The cloud's two kinds of process: the manager, which may be the whole cloud, and a worker."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI
from starlette.types import ASGIApp

from lapel import InputError
from lapel.packs import hosting
from lapel.settings import BackupSettings
from lapel.sync.pairing import BrokerAddress
from lapel.system.loopback import is_loopback
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.mqtt.acl import Access
from lapel_cloud.mqtt.addresses import BrokerLogin, PublicUrl, hub_broker_address
from lapel_cloud.mqtt.embedded import Tap
from lapel_cloud.service.alerts import checked_url
from lapel_cloud.service.background import background_jobs
from lapel_cloud.service.broker_startup import BrokerService, embedded_broker, outside_broker
from lapel_cloud.web import oauth
from lapel_cloud.web.backend import CloudBackend, backend_router
from lapel_cloud.web.metrics import metrics_router
from lapel_cloud.web.packs import packs_router
from lapel_cloud.web.pairing import pairing_router
from lapel_cloud.web.proxy import Https, MqttOverWebSockets
from lapel_web import create_app
from lapel_web.app import health_router
from lapel_web.errors import handle_failures
from lapel_web.server.allowed_hosts import allowed_hosts
from lapel_web.server.rate_limit import RateLimit
from lapel_web.server.run import LOOPBACK, http_url, listen, local_address, serving
from lapel_web.server.tls import Tls


@dataclass(frozen=True, slots=True)
class Cloud:
    url: str
    """The public URL if there is a proxy, or else the server's own."""
    port: int
    """Where the web server listens."""
    broker: BrokerAddress
    """The broker's address as it is given to hubs."""
    directory: Directory

    @property
    def mqtt_port(self) -> int:
        return self.broker.mqtt_port

    def login_link(self, name: str) -> str:
        return self.directory.login_link(name, self.url)


@contextmanager
def running_cloud(
    data: str | os.PathLike[str],
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    mqtt_port: int | None = None,
    allow_plain_text: bool = False,
    tls: Tls | None = None,
    rate_limit: int = 0,
    database: str | None = None,
    broker: str | None = None,
    broker_ca: Path | None = None,
    hub_broker: str | None = None,
    worker: bool = True,
    public_url: str | None = None,
    trusted_proxies: Sequence[str] = (),
    allow_hosts: Sequence[str] = (),
    webhook: str | None = None,
    backup: BackupSettings | None = None,
    tap: Tap | None = None,
) -> Iterator[Cloud]:
    """Run a cloud in background threads, ready on entry. By default it takes free ports.

    The options are those of `lapel cloud serve`. `tap` sees only the embedded broker's messages.
    """
    plain = allow_plain_text
    _check_options(broker, broker_ca, mqtt_port, worker)
    if webhook:
        checked_url(webhook, allow_plain_text=allow_plain_text)
    admin = BrokerLogin.parse(broker, broker_ca, allow_plain_text=plain) if broker else None
    public = PublicUrl.parse(public_url, allow_plain_text=plain) if public_url else None
    hubs_broker = hub_broker_address(hub_broker, allow_plain_text=plain) if hub_broker else None
    proxies = _networks(trusted_proxies or (LOOPBACK if public else ()))
    hosts = [host, *allowed_hosts(allow_hosts), *([public.broker.mqtt_host] if public else [])]
    with ExitStack() as stack:
        listen_on = partial(listen, host, allow_plain_text=plain, tls=tls)
        web, mqtt = stack.enter_context(listen_on(port, "--port")), None
        if mqtt_port is not None or not (admin or public):
            mqtt = stack.enter_context(listen_on(mqtt_port or 0, "--mqtt-port"))
        url = public.url if public else http_url(web, tls)
        directory = stack.enter_context(Directory(data, database=database))
        stack.enter_context(
            background_jobs(
                directory, refining=worker, webhook=webhook, database=database, backup=backup
            )
        )
        broker_service = stack.enter_context(
            outside_broker(directory, admin, with_worker=worker)
            if admin
            else embedded_broker(directory, mqtt, tls, tap)
        )
        directory.note_url(url)
        if hubs_broker:
            address = hubs_broker.model_copy(update={"mqtt_ca": broker_service.login.ca})
        elif public:
            address = public.broker
        elif mqtt:
            address = BrokerAddress(mqtt_port=local_address(mqtt)[1], mqtt_tls=bool(tls))
        else:
            address = _seen_from_hubs(broker_service.login, urlsplit(url).hostname or "", host)
        app = _web_app(broker_service, address, public, rate_limit)
        stack.enter_context(
            serving(web, app, tls, proxies=proxies, websockets=bool(public), hosts=hosts)
        )
        yield Cloud(url, local_address(web)[1], address, directory)


@contextmanager
def running_worker(
    data: str | os.PathLike[str],
    broker: str,
    *,
    database: str | None = None,
    broker_ca: Path | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    allow_plain_text: bool = False,
    webhook: str | None = None,
    backup: BackupSettings | None = None,
) -> Iterator[BrokerService]:
    """Run one worker in background threads, with `/healthz` and `/metrics` if it has a `port`."""
    admin = BrokerLogin.parse(broker, broker_ca, allow_plain_text=allow_plain_text)
    if webhook:
        checked_url(webhook, allow_plain_text=allow_plain_text)
    with ExitStack() as stack:
        web = None
        if port is not None:
            web = listen(host, port, "--port", allow_plain_text=allow_plain_text)
            stack.enter_context(web)
        directory = stack.enter_context(Directory(data, database=database))
        stack.enter_context(
            background_jobs(
                directory, refining=True, webhook=webhook, database=database, backup=backup
            )
        )
        broker_service = stack.enter_context(outside_broker(directory, admin, with_worker=True))
        if web:
            stack.enter_context(serving(web, _worker_app(broker_service), proxies=()))
        yield broker_service


def _check_options(
    broker: str | None, broker_ca: Path | None, mqtt_port: int | None, worker: bool
) -> None:
    if broker and mqtt_port is not None:
        raise InputError("--mqtt-port is the embedded broker's: with --broker, use --hub-broker")
    if not broker and (broker_ca or not worker):
        raise InputError("--broker-ca and --no-worker are for an outside broker: add --broker")


def _networks(proxies: Sequence[str]) -> list[str]:
    try:
        return [str(ip_network(proxy, strict=False)) for proxy in proxies]
    except ValueError:
        raise InputError(
            "--trusted-proxy takes an address or a network, such as 10.0.0.2 or 10.0.0.0/24"
        ) from None


def _seen_from_hubs(broker: BrokerLogin, *web_hosts: str) -> BrokerAddress:
    """The broker's address for hubs.

    If it is on loopback and the cloud is not, its host is left empty: hubs then use the cloud's.
    """
    if is_loopback(broker.host) and not all(map(is_loopback, web_hosts)):
        return broker.address.model_copy(update={"mqtt_host": ""})
    return broker.address


def _web_app(
    broker_service: BrokerService, broker: BrokerAddress, public: PublicUrl | None, rate_limit: int
) -> ASGIApp:
    directory, ready = broker_service.directory, broker_service.is_ready
    app: ASGIApp = create_app(
        directory,
        premises=CloudBackend(directory, rate_limit),
        assistants=oauth.CloudAssistants(directory, public.url if public else None),
        routers=[
            oauth.router,
            backend_router(directory, public.url if public else None),
            pairing_router(directory, broker, broker_service.mosquitto),
            packs_router(directory),
            metrics_router(directory, broker_service.worker, ready, accounts=True),
        ],
        body_limits={hosting.HOST_PATH: hosting.MAX_BODY},
        rate_limit=RateLimit(rate_limit),
        receipts=directory.form_receipts,
        ready=ready,
    )
    if public is None:
        return app
    app = MqttOverWebSockets(app, Access(directory.hubs), broker_service.login)
    return Https(app) if public.broker.mqtt_tls else app


def _worker_app(broker_service: BrokerService) -> FastAPI:
    app, ready = FastAPI(openapi_url=None), broker_service.is_ready
    handle_failures(app)
    app.include_router(health_router(ready))
    app.include_router(
        metrics_router(broker_service.directory, broker_service.worker, ready, accounts=False)
    )
    return app

"""Keeps Mosquitto's logins in step with the directory, which alone says who is paired.

Every process does so, and none relies on what the broker remembers. Names at the broker bear the
cloud's id, so a process that is given the wrong database harms no other cloud's hubs.
"""

import hashlib
import secrets
import threading
import time
from collections.abc import Iterable, Mapping

from lapel import StoreError
from lapel.sync import Channel, Direction
from lapel.sync.pairing import EVERY_HUB, broker_password
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.mqtt.addresses import BrokerLogin
from lapel_cloud.mqtt.dynsec import BrokerError, Command, DynamicSecurity

LOOK_SECONDS = 0.25

_AUDIT_SECONDS = 30
_RETURN_SECONDS = 1
_SEND, _RECEIVE, _SUBSCRIBE = "publishClientSend", "publishClientReceive", "subscribeLiteral"


class Mosquitto:
    def __init__(self, directory: Directory, admin: BrokerLogin) -> None:
        secret = _secret(directory)
        name = f"lapel-{hashlib.sha256(secret.encode()).hexdigest()[:8]}"
        self.admin = admin
        self.worker = admin.as_user(name, secret)
        """The administrator may not publish, so the workers have a login of their own."""
        self.subscription = f"$share/{name}/{Direction.UP.topic('+')}"
        self._directory = directory
        self._role_prefix = f"{name}-hub-"
        self._plugin: DynamicSecurity | None = None
        self._reconciled = threading.Event()
        self._hubs: set[str] = set()
        self._stale = threading.Event()
        self._audit_at = 0.0

    def close(self) -> None:
        self._reconciled.clear()
        if plugin := self._plugin:
            self._plugin = None
            plugin.close()

    def is_ready(self) -> bool:
        return self._reconciled.is_set() and bool((plugin := self._plugin) and plugin.is_connected)

    def await_broker(self) -> None:
        """Wait briefly for a broker that has just come back. Raises `BrokerError` if it is away."""
        deadline = time.monotonic() + _RETURN_SECONDS
        while not self.is_ready():
            if time.monotonic() > deadline:
                raise BrokerError(f"The broker at {self.admin} is away")
            time.sleep(0.05)

    def admit(self, hub: Channel) -> None:
        """Returns once the hub can log in."""
        if (plugin := self._plugin) is None:
            raise BrokerError(f"The broker at {self.admin} is away")
        try:
            plugin.run(self._hub_login(hub))
        finally:
            self._stale.set()  # its pairing may yet be rolled back

    def keep_in_step(self) -> None:
        """Call it every `LOOK_SECONDS`, from one thread. Mostly, it only reads the hubs' ids."""
        if self._plugin is None or not self._plugin.is_connected:
            self.close()
            self._plugin = DynamicSecurity(self.admin)
            self._stale.set()
        due = self._stale.is_set() or time.monotonic() > self._audit_at
        if due or self._directory.hubs.ids() != self._hubs:
            self._stale.clear()
            try:
                self._reconcile(self._plugin)
            except (BrokerError, StoreError):
                self._stale.set()
                raise
            self._audit_at = time.monotonic() + _AUDIT_SECONDS
            self._reconciled.set()

    def _reconcile(self, plugin: DynamicSecurity) -> None:
        clients, roles = plugin.names()
        # Read the hubs after the broker's list, and in a transaction, which waits for any pairing
        # in progress. A login that was listed is then either paired for good, or never will be.
        # paired for good, or never will be.
        with self._directory.database.transaction():
            paired = self._directory.hubs.ids()
        prefix = self._role_prefix
        admitted = {role.removeprefix(prefix) for role in roles if role.startswith(prefix)}
        for id in admitted - paired:  # deleting a client also ends its connections
            plugin.run(
                [
                    {"command": "deleteClient", "username": id},
                    {"command": "deleteRole", "rolename": prefix + id},
                ]
            )
        if self.worker.user not in clients:
            plugin.run(self._worker_login())
        for id in paired - (admitted & clients):
            if id in clients:  # it has lost its role, and with it its topics
                plugin.run([{"command": "deleteClient", "username": id}])
            if hub := self._directory.hubs.get(id):
                plugin.run(self._hub_login(hub.channel))
        self._hubs = paired

    def _hub_login(self, hub: Channel) -> list[Command]:
        inbound = [Direction.DOWN.topic(hub.hub), EVERY_HUB]
        allowed = {_SEND: [Direction.UP.topic(hub.hub)], _RECEIVE: inbound, _SUBSCRIBE: inbound}
        return _login(hub.hub, broker_password(hub), self._role_prefix + hub.hub, allowed)

    def _worker_login(self) -> list[Command]:
        up, worker = Direction.UP.topic("+"), self.worker
        allowed = {
            _SEND: [Direction.DOWN.topic("+")],
            _RECEIVE: [up],
            _SUBSCRIBE: [self.subscription, up],  # in case the broker checks it without `$share`
        }
        return _login(worker.user, worker.password, worker.user, allowed)


def _login(
    user: str, password: str, role: str, allowed: Mapping[str, Iterable[str]]
) -> list[Command]:
    """The commands that create a login. All but `allowed` is denied, whatever the defaults."""
    rules = [
        {"acltype": action, "topic": topic, "allow": True, "priority": 1}
        for action, topics in allowed.items()
        for topic in topics
    ] + [
        {"acltype": action, "topic": "#", "allow": False, "priority": 0}
        for action in (_SEND, _RECEIVE, "subscribePattern")
    ]
    client = {"username": user, "password": password, "roles": [{"rolename": role}]}
    return [
        {"command": "createRole", "rolename": role, "acls": rules},
        {"command": "createClient", **client},
    ]


def _secret(directory: Directory) -> str:
    """The workers' password, made on first use and the same in all of a cloud's processes."""
    with directory.database.transaction():
        directory.database.run(
            "INSERT INTO meta (key, value) VALUES ('broker_secret', ?) ON CONFLICT DO NOTHING",
            secrets.token_hex(24),
        )
        secret: str = directory.database.value("SELECT value FROM meta WHERE key = 'broker_secret'")
    return secret

"""A hub and a cloud in one folder, paired, with a record of all that passes between them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lapel import Memory, Record
from lapel.inputs import ME
from lapel.sync.envelope import Channel, Direction
from lapel_bridge import OmiLink
from lapel_cloud.manager import Cloud, running_cloud
from lapel_edge import uplink
from lapel_edge.intake import Intake
from lapel_sim.glasses import Notification

ACCOUNT = "demo"


@dataclass(frozen=True, slots=True)
class Stage:
    folder: Path
    hub: Memory
    intake: Intake
    cloud: Cloud
    token: str
    channel: Channel
    messages: list[tuple[str, bytes]]
    """The topic and the sealed payload of each message that the broker carried."""

    def play(self, codec: int, notifications: Iterable[Notification]) -> Iterator[Record]:
        """Feed the hub a device's packets, and nothing else. Yields what it stores, as it does."""
        link = OmiLink(codec)
        for each in notifications:
            for event in link.receive(each.characteristic, each.data, each.at):
                yield from self.intake.take(event)
        for event in link.close():
            yield from self.intake.take(event)
        yield from self.intake.finish()

    def unsealed(self) -> list[str]:
        """Each message, opened with the hub's own key."""
        up = Direction.UP.topic(self.channel.hub)
        return [
            self.channel.open(Direction.UP if topic == up else Direction.DOWN, payload)[1].decode()
            for topic, payload in self.messages
        ]


@contextmanager
def staged(folder: Path) -> Iterator[Stage]:
    messages: list[tuple[str, bytes]] = []
    with (
        running_cloud(folder / "cloud", tap=lambda *message: messages.append(message)) as cloud,
        Memory.open(folder / "hub") as hub,
    ):
        token = cloud.directory.add_account(ACCOUNT)
        pairing = uplink.pair(hub, cloud.url, cloud.directory.invite(ACCOUNT))
        intake = Intake(hub, speaker=ME)
        yield Stage(folder, hub, intake, cloud, token, pairing.channel, messages)

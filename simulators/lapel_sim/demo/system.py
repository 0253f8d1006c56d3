"""A hub and a cloud in one folder, paired, with a record of all that passes between them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lapel import Memory, Record
from lapel.settings import ModelSettings, Settings
from lapel.sync.envelope import Channel, Direction
from lapel.sync.pairing import SEND_AGAIN
from lapel_bridge import OmiLink
from lapel_cloud.service.manager import Cloud, running_cloud
from lapel_edge import uplink
from lapel_edge.intake import Intake
from lapel_edge.voices.enrolment import sample_of_files
from lapel_edge.voices.roster import Roster
from lapel_sim.glasses import Notification
from lapel_sim.scenario import Cast

ACCOUNT = "demo"


@dataclass(frozen=True, slots=True)
class DemoSystem:
    folder: Path
    cast: Cast
    hub: Memory
    intake: Intake
    cloud: Cloud
    token: str
    channel: Channel
    messages: list[tuple[str, bytes]]
    """The topic and the sealed payload of each message that the broker carried."""

    def play(self, codec: int, notifications: Iterable[Notification]) -> Iterator[Record]:
        """Feed the hub a device's packets, and nothing else. Yields what it stores, as it does.

        The conversations then wait for `hub.consolidate`.
        """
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
            if payload != SEND_AGAIN  # which is empty, and has no seal
        ]


@contextmanager
def running_demo(folder: Path) -> Iterator[DemoSystem]:
    """Start a cloud and a paired hub, on which the wearer is enrolled and has said nothing yet."""
    messages: list[tuple[str, bytes]] = []
    cast, home = Cast.load(), folder / "hub"
    home.mkdir(mode=0o700, parents=True)
    # The image model is a larger download than all the others together.
    Settings(models=ModelSettings(image="none")).save(home)
    with (
        running_cloud(folder / "cloud", tap=lambda *message: messages.append(message)) as cloud,
        Memory.open(home) as hub,
    ):
        token = cloud.directory.add_account(ACCOUNT)
        pairing = uplink.pair(hub, cloud.url, cloud.directory.invite(ACCOUNT))
        Roster(hub).enrol(sample_of_files([cast.enrolment_sound]))
        yield DemoSystem(folder, cast, hub, Intake(hub), cloud, token, pairing.channel, messages)

"""A hub that hands its batches straight to a directory, with no broker between them."""

from lapel.sync import HubSide, Pairing, adopt
from lapel_cloud.mqtt.batch import answer


class DirectHub:
    def __init__(self, memory, directory, name):
        grant = directory.hubs.pair(directory.invite(name), "here", 1)
        self.id, self._memory = grant.hub, memory
        self._pairing = Pairing(
            **{each: getattr(grant, each) for each in ("account", "hub", "password", "key")},
            url="http://127.0.0.1",
            mqtt_host="127.0.0.1",
            mqtt_port=1,
        )
        adopt(memory.store, self._pairing)

    def side(self):
        self._memory.catch_up()
        return HubSide(self._memory.store, self._pairing)

    def sync(self, directory):
        """Returns how many batches it took."""
        side = self.side()
        for batches in range(1, 50):
            assert side.receive(answer(directory, self.id, side.request()).reply)
            self._memory.catch_up()
            if side.settled:
                return batches
        raise AssertionError("the hub and the cloud never settle")

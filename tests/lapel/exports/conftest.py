import io
import shutil
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from PIL import Image

from lapel import Memory
from lapel.store.intervals import Interval, IntervalKind
from lapel.types.inputs import Document, ImageVector, Sighting, Turn
from lapel.types.scopes import Scope
from lapel.write.moments import mark

MORNING = datetime(2026, 3, 2, 9, tzinfo=timezone(timedelta(hours=5, minutes=30)))


def picture():
    file = io.BytesIO()
    Image.new("RGB", (16, 16), "teal").save(file, "WEBP")
    return file.getvalue()


def holding(memory, words, kind="episodic"):
    return next(each for each in memory.records(kind) if words in each.text)


def live(memory):
    def say(hours, *turns):
        start = MORNING + timedelta(hours=hours)
        return memory.add(
            [Turn(text, who, start + timedelta(seconds=n)) for n, (who, text) in enumerate(turns)]
        )

    say(0, ("me", "My name is Nora Lind."), ("me", "I am allergic to penicillin."))
    say(1, ("Ben", "Hello Nora, how is Ana?"), ("me", "My sister Ana lives in Porto."))
    say(2, ("me", "The wifi password is tangerine-42."), ("voice-7", "Ben likes sailing."))
    say(3, ("me", "I will send Ben the report by Friday."), ("me", "Remind me to buy a kettle."))
    say(4, ("me", "To make tea, first boil the water, then add the leaves, then wait."))
    say(24, ("me", "Ana moved to Lisbon."), ("Ben", "Carla works at Siemens. It rains."))
    say(25, ("me", "I'm going to a pottery conference this month."), ("Ben", "I love jazz."))
    (regretted,) = say(26, ("Ben", "The ferry to Ystad leaves at noon."))
    memory.forget(regretted.id)
    memory.forget(holding(memory, "Siemens", "semantic").id)
    memory.edit(holding(memory, "sailing", "semantic").id, "Ben likes rowing.")
    memory.complete(next(c for c in memory.commitments() if "kettle" in c.text).id)
    vector = ImageVector("other/model", np.linspace(-1, 1, 64, dtype=np.float32))
    memory.see(
        [
            Sighting("Platform 4 to Malmö", MORNING, thumbnail=picture(), vector=vector),
            Sighting("Door code: 739184", MORNING + timedelta(hours=6), thumbnail=picture()),
        ]
    )
    memory.add_document(Document("Descale it monthly.\n\nUse citric acid.", "Kettle", at=MORNING))
    mark(memory.store, MORNING)
    (told,) = memory.note("I prefer aisle seats.", at=MORNING, scope=Scope("u1", "travel")).turns
    memory.store.metadata.keep(told.id, "call", {"trip": ["Oslo", 2, None]})
    gap = Interval(
        MORNING + timedelta(hours=7), MORNING + timedelta(hours=8), "pin", "out of range"
    )
    memory.store.intervals.add(IntervalKind.MISSED, gap)
    memory.catch_up()


@pytest.fixture(scope="package")
def lived_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("lived")
    with Memory.open(home) as memory:
        live(memory)
    return home


@pytest.fixture
def lived(lived_home, tmp_path):
    """A hub with some of everything, apart from the empty `memory`."""
    with Memory.open(shutil.copytree(lived_home, tmp_path / "lived")) as memory:
        yield memory

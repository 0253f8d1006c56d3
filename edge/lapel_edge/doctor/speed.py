"""Measures this board with a sample of a day, and says which profile suits it."""

import io
import os
import random
import resource
import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from lapel import LapelError, Memory, Origin, Turn
from lapel.reasoning.talk.reader import uses_writer
from lapel.settings import HearingSettings, LlmSettings, Profile, Settings
from lapel.store.keys import KEY_BYTES, Keys
from lapel.types.inputs import ME
from lapel_bridge import SAMPLE_RATE, Audio, Frame
from lapel_edge.hearing.listener import Listener
from lapel_edge.intake import Intake
from lapel_edge.media.files import RecordingFile, read_file

SPEECH = Path(__file__).with_name("sample.opus")
"""A window's worth of English lines from the demo's day, spoken by Piper."""
TALK = Path(__file__).with_name("sample.txt")
"""An invented conversation, a turn a line. `SPEECH` is too short to be consolidated."""
_OTHER_TALK = (
    "The parcel is still here, and the post office shuts early this week.",
    "All right, I will take the parcel to the post office tomorrow morning.",
)
_WORDS_A_SECOND = 2.5

_SIZE = (640, 480)
_SIGNS = ("Platform 9 to the coast", "Bakery open until six", "Library, second floor", "Way out")


_QUIET_SECONDS = 60
_VIEWS = 3
_REPEATS = 10


HOURS = 16
SPEECH_HOURS = 4
FRAMES = HOURS * 120
NEW_VIEWS = 600
DAY = (
    f"{HOURS} hours with {SPEECH_HOURS} of speech to hear and consolidate, "
    f"and a frame every 30 s of which {NEW_VIEWS} are new views"
)
SYSTEM_MEGABYTES = 300
"""Left for the system, and for a command beside the service."""

_COMFORTABLE = 0.6  # a board slows down when it is hot, and live speech leaves windows part full
_IMAGE_MODEL_FACTOR = 1.9
_IMAGE_MODEL_MEGABYTES = 125
_WRITER_FACTOR = 35.0


@dataclass(frozen=True, slots=True)
class Costs:
    """The seconds of work that each kind of input takes."""

    speech_second: float
    quiet_second: float
    new_view: float
    repeated_frame: float
    megabytes: float
    """The peak of resident memory, with everything loaded."""
    consolidated_second: float = 0.0
    """Consolidating a second of speech, once its conversation has ended."""


@dataclass(frozen=True, slots=True)
class _Weight:
    """A profile's cost relative to the standard one, as this trial measured it on one machine."""

    speech: float
    speech_megabytes: float


_WEIGHTS = {
    Profile.SMALL: _Weight(0.58, -50),
    Profile.STANDARD: _Weight(1.0, 0),
    Profile.LARGE: _Weight(3.3, 300),
}


@dataclass(frozen=True, slots=True)
class Outlook:
    """How one profile would cope with `DAY` on this board."""

    profile: Profile
    costs: Costs
    measured: bool
    board_megabytes: float

    @property
    def hours(self) -> float:
        """The hours of work that `DAY` takes."""
        costs = self.costs
        hearing = SPEECH_HOURS * costs.speech_second + (HOURS - SPEECH_HOURS) * costs.quiet_second
        seeing = NEW_VIEWS * costs.new_view + (FRAMES - NEW_VIEWS) * costs.repeated_frame
        return hearing + SPEECH_HOURS * costs.consolidated_second + seeing / 3600

    @property
    def load(self) -> float:
        """Past 1, the day or a conversation comes in faster than it is dealt with."""
        return max(self.hours / HOURS, self.costs.speech_second)

    @property
    def keeps_up(self) -> bool:
        return self.load <= 1

    @property
    def fits(self) -> bool:
        return self.costs.megabytes + SYSTEM_MEGABYTES <= self.board_megabytes


def speech(at: datetime) -> list[Audio]:
    with read_file(SPEECH, UTC, at) as file:
        assert isinstance(file, RecordingFile)
        return [event for event in file.events() if isinstance(event, Audio)]


def quiet(at: datetime, seconds: int) -> list[Audio]:
    """A faint hiss, as a microphone gives in an empty room."""
    rng = random.Random(0)
    pcm = b"".join(
        rng.randint(-40, 40).to_bytes(2, "little", signed=True) for _ in range(SAMPLE_RATE)
    )
    return [Audio(at + timedelta(seconds=second), pcm) for second in range(seconds)]


def view(number: int, at: datetime) -> Frame:
    """A drawn frame with a sign in it. Each `number` gives another, and always the same one."""
    rng = random.Random(number)
    image = Image.new("RGB", _SIZE, "gray")
    draw = ImageDraw.Draw(image)
    for _ in range(60):
        x, y = (rng.randrange(side) for side in _SIZE)
        box = (x, y, x + rng.randint(10, 150), y + rng.randint(10, 150))
        draw.rectangle(box, tuple(rng.randbytes(3)), "black")
    top = rng.randrange(300)
    draw.rectangle((90, top, 550, top + 110), "white")
    sign = f"{_SIGNS[number % len(_SIGNS)]}\nNext stop in {number + 2} minutes"
    draw.text((110, top + 12), sign, "black", ImageFont.load_default(36))
    image.save(jpeg := io.BytesIO(), "JPEG")
    return Frame(at, jpeg.getvalue())


def measure(settings: Settings) -> Costs:
    """Run the sample through the real models, in a fresh process so that only their RAM counts."""
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(measure_here, settings).result()
    except BrokenExecutor:
        raise LapelError(
            "The trial was killed, most likely for want of memory: "
            "try `lapel config set profile small`"
        ) from None


def measure_here(settings: Settings) -> Costs:
    hearing = HearingSettings(detect_language=settings.hearing.detect_language)
    settings = settings.model_copy(update={"llm": LlmSettings(), "hearing": hearing})
    with tempfile.TemporaryDirectory() as folder, _scratch(Path(folder), settings) as memory:
        intake = Intake(memory)
        intake.listener = Listener(settings.model_copy(update={"language": "en"}))
        times = (datetime.now(UTC) + timedelta(hours=each) for each in range(-9, 0))
        _seconds(intake, [*speech(next(times))[:5], view(0, next(times))])  # loading

        spoken = speech(next(times))
        hearing_seconds = _seconds(intake, spoken)
        if not intake.tally.records > intake.tally.frames_kept:
            raise LapelError(f"{settings.speech_model} heard nothing in the sample: try another")
        quiet_seconds = _seconds(intake, quiet(next(times), _QUIET_SECONDS))
        at = next(times)
        views = [view(1 + n, at + timedelta(seconds=30 * n)) for n in range(_VIEWS)]
        seeing_seconds = _seconds(intake, views)
        again = [
            Frame(views[-1].at + timedelta(seconds=1 + n), views[-1].jpeg) for n in range(_REPEATS)
        ]
        repeating_seconds = _seconds(intake, again)
        lines = TALK.read_text("utf-8").splitlines()
        _consolidating(memory, next(times), list(_OTHER_TALK))  # loading
        consolidated_second = _consolidating(memory, next(times), lines)
        memory.search("a sign by the platform", thorough=True)
        memory.ask("When does the bakery close?")
    return Costs(
        hearing_seconds / sum(audio.seconds for audio in spoken),
        quiet_seconds / _QUIET_SECONDS,
        seeing_seconds / _VIEWS,
        repeating_seconds / _REPEATS,
        peak_megabytes(),
        consolidated_second,
    )


def peak_megabytes() -> float:
    if sys.platform == "linux":
        # getrusage would count the size of the parent at the fork.
        peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2]
        return int(peak.split()[0]) * 1024 / 10**6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 10**6  # bytes, on macOS


def board_megabytes() -> float:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 10**6


def outlooks(settings: Settings, costs: Costs, megabytes: float) -> list[Outlook]:
    """An outlook for each profile, smallest first.

    All but the one in the settings are estimates.
    """
    return [
        Outlook(each, _estimated(settings, costs, each), each is settings.profile, megabytes)
        for each in Profile
    ]


def recommended(every: list[Outlook]) -> Outlook:
    """The largest profile with room to spare, or else the smallest. The current one wins a tie."""
    roomy = [each for each in every if each.fits and each.load <= _COMFORTABLE]
    best = roomy[-1] if roomy else every[0]
    return next((each for each in every if each.measured and each.costs == best.costs), best)


def _scratch(folder: Path, settings: Settings) -> Memory:
    """A throwaway memory with its own keys, so the owner's key file is neither needed nor made."""
    keys = Keys.of(secrets.token_bytes(3 * KEY_BYTES))
    return Memory.open_file(folder / "trial.db", keys.database, settings, keys)


def _seconds(intake: Intake, events: Iterable[Audio | Frame]) -> float:
    def take_in() -> None:
        for event in events:
            intake.take(event)
        intake.finish()

    return _timed(take_in)


def _consolidating(memory: Memory, at: datetime, lines: list[str]) -> float:
    """The seconds that consolidation takes for each second of this talk."""
    turns, spoken = [], 0.0
    for line, speaker in zip(lines, cycle((ME, "Sam"))):
        turns.append(Turn(line, speaker, at + timedelta(seconds=spoken), origin=Origin.HEARD))
        spoken += len(line.split()) / _WORDS_A_SECOND
    memory.add(turns)
    seconds = _timed(memory.consolidate)
    if error := memory.filing.talk_backlog().error:
        raise LapelError(f"The sample conversation could not be consolidated: {error}")
    return seconds / spoken


def _timed(work: Callable[[], object]) -> float:
    """Wall time, or CPU time if other programs made that the shorter."""
    began, used = time.perf_counter(), time.process_time()
    work()
    return min(time.perf_counter() - began, time.process_time() - used)


def _estimated(settings: Settings, costs: Costs, profile: Profile) -> Costs:
    """Scale `costs` to another profile.

    A model that the settings name is the same in all of them.
    """
    other = settings.model_copy(update={"profile": profile})
    if other.speech_model != settings.speech_model:
        old, new = _WEIGHTS[settings.profile], _WEIGHTS[profile]
        more = new.speech_megabytes - old.speech_megabytes
        costs = replace(
            costs,
            speech_second=costs.speech_second * new.speech / old.speech,
            megabytes=costs.megabytes + more,
        )
    added = bool(other.image_model) - bool(settings.image_model)
    writers = uses_writer(other) - uses_writer(settings)
    return replace(
        costs,
        consolidated_second=costs.consolidated_second * _WRITER_FACTOR**writers,
        new_view=costs.new_view * _IMAGE_MODEL_FACTOR**added,
        megabytes=costs.megabytes + added * _IMAGE_MODEL_MEGABYTES,
    )

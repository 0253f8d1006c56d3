"""Who said what, from sound to stored turns, with hearing finding the turns itself.

    python -m benchmarks.diarization MEETINGS SPEECH [--live] [--words]

MEETINGS has recordings, each with an RTTM file and perhaps an STM file. Recordings of the same
people enrol each other's wearer, and one that stands alone is cut in two. SPEECH is as for
`benchmarks.voices`: its clips are spliced into talk. Everyone with enough speech to enrol is the
wearer in turn, and once more in a room where they never speak.

By default the sound goes through `ingest`; with --live, a second at a time as from a device.
With --words, it gives each profile's word error rate instead.
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.hearing import (
    FLUSH_TIMER,
    T0,
    Clip,
    edit_distance,
    seconds_of,
    sound,
    words,
    written,
)
from benchmarks.voices import Said, audio_of, turns_in
from lapel import InputError, Memory, Record
from lapel.settings import Profile, Settings
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import EventType
from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.vad import Samples
from lapel_edge.ingest import ingest
from lapel_edge.intake import Intake
from lapel_edge.voices.enrolment import VoiceSample, sample_of_audio
from lapel_edge.voices.roster import Roster

_TICK = SAMPLE_RATE // 100
_LEAST_ENROLMENT = 4 * SAMPLE_RATE
_SPLICED_TURN = (1.5, 7.0)  # seconds
_OVERLAP, _OVERLAPPING = 0.4, 0.25  # seconds, and the share of the changes
_REVERBERATION, _DIRECT = 0.4, 8.0  # seconds to fade by 60 dB; dB by which the voice is louder

Ticks = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Talk:
    sort: str
    samples: Samples
    speaking: dict[str, Ticks]

    def part(self, first: int, end: int) -> "Talk":
        speaking = {who: ticks[first:end] for who, ticks in self.speaking.items()}
        return Talk(self.sort, self.samples[first * _TICK : end * _TICK], speaking)

    def alone(self, who: str) -> Samples:
        solo = self.speaking[who] & (np.sum([*self.speaking.values()], axis=0) == 1)
        return self.samples[: len(solo) * _TICK][np.repeat(solo, _TICK)]


@dataclass(frozen=True)
class Trial:
    talk: Talk
    wearer: str
    enrolment: VoiceSample


def recording_of(labels: Path) -> Path:
    return next(p for end in (".wav", ".flac") if (p := labels.with_suffix(end)).exists())


def meeting_trials(folder: Path) -> Iterator[Trial]:
    rooms = defaultdict(list)
    for path in sorted(folder.glob("*.rttm")):
        samples = sound(recording_of(path))
        speaking = defaultdict[str, Ticks](lambda: np.zeros(len(samples) // _TICK, bool))  # noqa: B023
        for row in map(str.split, path.read_text("utf-8").splitlines()):
            start, length = (round(float(each) * 100) for each in row[3:5])
            speaking[row[7]][start : start + length] = True
        sort = "call" if path.stem == "sample" else "meetings"
        rooms[frozenset(speaking)].append(Talk(sort, samples, dict(speaking)))
    for talks in rooms.values():
        if len(talks) == 1:
            half = len(talks[0].samples) // _TICK // 2
            talks[:] = talks[0].part(0, half), talks[0].part(half, 2 * half)
        for talk in talks:
            for who in talk.speaking:
                lesson = [each.alone(who) for each in talks if each is not talk]
                if enrolment := _enrolment(lesson):
                    yield Trial(talk, who, enrolment)


def _enrolment(clips: list[Samples]) -> VoiceSample | None:
    try:
        return sample_of_audio(audio_of(clips)) if sum(map(len, clips)) > _LEAST_ENROLMENT else None
    except InputError:
        return None


def spliced_trials(folder: Path) -> Iterator[Trial]:
    """Each speaker talks with the next two. Their first two clips enrol them."""
    clips = defaultdict(list)
    for clip in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines()):
        clips[clip["speaker"]].append(sound(folder / clip["file"]))
    people, chance = list(clips), np.random.default_rng(0)
    for at, wearer in enumerate(people):
        own = [
            chance.permutation(
                np.array([t for c in clips[who][2:] for t in turns_in(Said(who, c))])
            )
            for who in (people * 2)[at : at + 3]
        ]
        talk = _spliced([turn for row in list(zip(*own, strict=False))[:4] for turn in row], chance)
        yield Trial(talk, wearer, sample_of_audio(audio_of(clips[wearer][:2])))


def _spliced(turns: Sequence[Said], chance: np.random.Generator) -> Talk:
    """With no gaps, some overlap, a room's reverberation, and Opus."""
    mixed = np.zeros(sum(len(each.samples) for each in turns), np.float32)
    speaking = {each.speaker: np.zeros(len(mixed) // _TICK, bool) for each in turns}
    end, margin = 0, SAMPLE_RATE // 5
    for turn in turns:
        tight = turn.samples[margin:-margin][: round(chance.uniform(*_SPLICED_TURN) * SAMPLE_RATE)]
        start = max(end - round(_OVERLAP * SAMPLE_RATE) * (chance.random() < _OVERLAPPING), 0)
        end = start + len(tight)
        mixed[start:end] += tight * 0.05 / tight.std()
        speaking[turn.speaker][start // _TICK : end // _TICK] = True
    times = np.arange(round(_REVERBERATION * SAMPLE_RATE)) / SAMPLE_RATE
    room = chance.normal(size=len(times)) * 10 ** (-3 * times / _REVERBERATION)
    room *= 10 ** (-_DIRECT / 20) / np.linalg.norm(room)
    room[0], size = 1, end + len(room)
    echoing = np.fft.irfft(np.fft.rfft(mixed[:end], size) * np.fft.rfft(room, size), size)
    with tempfile.TemporaryDirectory() as folder:
        coded = written(Clip(Path(), "", 0), echoing, Path(folder) / "talk.opus")
        return Talk("spliced", sound(coded.path), speaking).part(0, end // _TICK)


def with_absentees(trials: Sequence[Trial]) -> Iterator[Trial]:
    yield from trials
    for at, trial in enumerate(trials):
        later = (each.talk for each in (*trials[at:], *trials[:at]))
        talk = next(each for each in later if trial.wearer not in each.speaking)
        yield replace(trial, talk=replace(talk, sort="absent"))


def heard(
    samples: Samples, enrolment: VoiceSample | None, live: bool, profile: Profile
) -> list[Record]:
    with tempfile.TemporaryDirectory() as folder:
        Settings(profile=profile).save(home := Path(folder))
        with Memory.open(home) as memory:
            if enrolment:
                Roster(memory).enrol(enrolment)
            if live:
                _hear_live(memory, samples)
            else:
                file = written(Clip(Path(), "", 0), samples, home / "talk.wav").path
                list(ingest(memory, [file], at=T0))
            turns = [e for e in memory.records("episodic") if e.event_type is EventType.UTTERANCE]
            return sorted(turns, key=lambda turn: turn.at)


def _hear_live(memory: Memory, samples: Samples) -> None:
    intake = Intake(memory, live=True)
    for audio in seconds_of(samples):
        intake.take(audio)
        if (since := intake.listener.waiting_since) and audio.at - since >= FLUSH_TIMER:
            intake.store_speech(intake.listener.release())
    intake.finish()


def counts(trial: Trial, turns: Sequence[Record]) -> Counter[str]:
    """In ticks."""
    truth = np.array([*trial.talk.speaking.values()])
    is_wearer = np.array([who == trial.wearer for who in trial.talk.speaking])
    voices, found = truth.sum(axis=0), Counter[str]()
    given = defaultdict[str, Ticks](lambda: np.zeros(len(voices), bool))
    for turn in turns:
        span = slice(*(round((t - T0).total_seconds() * 100) for t in (turn.at, turn.until)))
        given[turn.speaker][span] = True
        found["in turns"] += (voices[span] > 0).sum()
        found["main speaker's"] += truth[:, span].sum(axis=1).max()
    covered, own = np.any([given[ME], *given.values()], axis=0), truth[is_wearer].any(axis=0)
    found["speech"], found["covered"] = (voices > 0).sum(), (voices[covered] > 0).sum()
    found["others'"], found["taken"] = (
        truth[~is_wearer].sum(),
        truth[~is_wearer][:, given[ME]].sum(),
    )
    found["own"], found["recognised"] = own.sum(), (own & given[ME]).sum()
    found["alone"], found["recognised alone"] = (
        (e & (voices == 1)).sum() for e in (own, own & given[ME])
    )
    found["voices"], found["errors"] = voices.sum(), np.maximum(voices, covered).sum()
    shared = np.array(
        [truth[:, ticks].sum(axis=1) for who, ticks in given.items() if who != UNKNOWN]
    )
    while shared.any():  # each label stands for one person
        label, person = np.unravel_index(shared.argmax(), shared.shape)
        found["errors"] -= shared[label, person]
        shared[label] = shared[:, person] = 0
    return found


def report(sort: str, found: Counter[str]) -> None:
    def share(part: str, whole: str) -> str:
        return f"{found[part] / found[whole]:.1%}" if found[whole] else "-"

    others = "others'"
    stray = 1 - found["main speaker's"] / found["in turns"]
    print(f"{sort}, {found['speech'] / 100:.0f} s of speech")
    print(f"  others' seconds in the wearer's turns {share('taken', others)}")
    print(f"  the wearer's recognised {share('recognised', 'own')}", end="")
    print(f"; of those with no overlap {share('recognised alone', 'alone')}")
    print(f"  not the turn's main speaker's {stray:.1%}; in a turn {share('covered', 'speech')}")
    print(f"  diarization error rate {share('errors', 'voices')}", flush=True)


def measure_words(folder: Path, live: bool) -> None:
    for profile in Profile:
        for path in sorted(folder.glob("*.stm")):
            rows = [line.split(maxsplit=5) for line in path.read_text("utf-8").splitlines()]
            truth = [w for row in sorted(rows, key=lambda r: float(r[3])) for w in words(row[-1])]
            turns = heard(sound(recording_of(path)), None, live, profile)
            errors = edit_distance(truth, words(" ".join(turn.text for turn in turns)))
            print(f"{profile}, {path.stem}: {errors / len(truth):.1%} of {len(truth)}", flush=True)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("meetings", type=Path)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--live", action="store_true")
    parser.add_argument("--words", action="store_true")
    arguments = parser.parse_args()
    if arguments.words:
        return measure_words(arguments.meetings, arguments.live)
    totals = defaultdict[str, Counter[str]](Counter)
    for trials in (meeting_trials(arguments.meetings), spliced_trials(arguments.speech)):
        for trial in with_absentees(list(trials)):
            turns = heard(trial.talk.samples, trial.enrolment, arguments.live, Profile.STANDARD)
            totals[trial.talk.sort].update(counts(trial, turns))
    for sort, found in totals.items():
        report(sort, found)


if __name__ == "__main__":
    main()

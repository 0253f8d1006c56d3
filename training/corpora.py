"""Reads the public transcripts of real talk, and says which of them are kept for measuring.

`DATA` is a folder with these, which are not part of Lapel:

    ami/train.jsonl.gz, ami/test.jsonl.gz   AMI meetings, one a line, each with its dialogue `acts`
    everyday/cabnc.tar.gz                   CABNC conversations, as `SPEAKER: text` lines
    clinic/*.txt                            PriMock57 consultations, in the same form
"""

import gzip
import json
import re
import tarfile
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

PATIENT = "Patient"
_SPLIT_CLITIC = re.compile(r" (?=(?:n't|'s|'m|'d|'ll|'re|'ve|na)\b)|(?<=got) (?=ta\b)")
_ONE_RECORDER_IN, _ONE_VISIT_IN = 5, 3


@dataclass(frozen=True, slots=True)
class Said:
    speaker: str
    text: str


@dataclass(frozen=True, slots=True)
class Transcript:
    name: str
    turns: list[Said]

    @property
    def main_speaker(self) -> str:
        """The patient, or else whoever has most turns."""
        counts = Counter(turn.speaker for turn in self.turns)
        return PATIENT if PATIENT in counts else counts.most_common(1)[0][0]


def meetings(data: Path, *, held_out: bool) -> list[Transcript]:
    """A turn is a speaker's consecutive acts."""
    with gzip.open(data / "ami" / f"{'test' if held_out else 'train'}.jsonl.gz", "rt") as file:
        return [_meeting(**json.loads(line)) for line in file]


def everyday(data: Path, *, held_out: bool) -> list[Transcript]:
    """Split by who carried the recorder, the `KB0` of `KB0RE000`: no speaker is on both sides."""
    with tarfile.open(data / "everyday" / "cabnc.tar.gz") as archive:
        texts = {
            Path(member.name).stem: file.read().decode()
            for member in archive
            if (file := archive.extractfile(member))
        }
    return [
        _transcript(name, text)
        for name, text in sorted(texts.items())
        if (zlib.crc32(name.partition("_")[2][:3].encode()) % _ONE_RECORDER_IN == 0) == held_out
    ]


def visits(data: Path, *, held_out: bool) -> list[Transcript]:
    return [
        _transcript(path.stem, path.read_text("utf-8"))
        for number, path in enumerate(sorted((data / "clinic").glob("*.txt")))
        if (number % _ONE_VISIT_IN == 0) == held_out
    ]


def rejoined(text: str) -> str:
    """CABNC writes "ca n't" and "I 'm", which no speech recogniser does."""
    return _SPLIT_CLITIC.sub("", text)


def _meeting(meeting: str, acts: list[dict[str, str]], **annotations: object) -> Transcript:
    runs = groupby(acts, key=lambda act: act["speaker"])
    turns = [Said(speaker, " ".join(act["text"] for act in run).strip()) for speaker, run in runs]
    return Transcript(meeting, [turn for turn in turns if turn.text])


def _transcript(name: str, text: str) -> Transcript:
    parts = (line.partition(": ") for line in text.splitlines())
    return Transcript(name, [Said(who, words.strip()) for who, _, words in parts if words.strip()])

"""How many turns get their name when each person is named once, and how many get a wrong one.

    python benchmarks/naming.py SPEECH [--meetings DIR]

SPEECH is a folder with a `manifest.jsonl`, each line of which has a clip's `file` and `speaker`.
Each pair of speakers has ten recordings, an hour apart: a clip each, cut into turns of 0.9 to 5 s.
Each person is then named once, by their longest turn, and their other clips are heard afterwards,
with some by strangers. Only voice prints are used: there is no Whisper.
A meeting is a recording with an RTTM file, whose turns are used as they are. For these, the measure
is how much of each voice is its main speaker's: the rest would get a wrong name.
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import combinations, count
from pathlib import Path

import numpy as np
from faster_whisper import decode_audio

from lapel import Memory, Turn
from lapel.types.inputs import UNKNOWN, Origin
from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.speech import Speech
from lapel_edge.voices.enrolment import VoiceSample
from lapel_edge.voices.print_store import VoiceBook, is_unnamed
from lapel_edge.voices.prints import VoicePrint, encode_voices, pooled
from lapel_edge.voices.roster import Roster
from lapel_edge.voices.speakers import AttributedSpeech, SpeakerIdentifier

_LENGTHS = (0.9, 1.3, 2, 3, 5)
_BEFORE = 5  # recordings of each person
_NAMES = ("Ana", "Ben")
_NO_SOUND = np.zeros(0, np.float32)
_START = datetime(2026, 3, 2, tzinfo=UTC)

Recording = list[VoicePrint]


def recording_of(path: Path) -> Recording:
    samples = decode_audio(str(path))
    random, pieces = np.random.default_rng(len(samples)), []
    while len(samples) > 0.75 * SAMPLE_RATE:
        piece, samples = np.split(samples, [int(random.choice(_LENGTHS) * SAMPLE_RATE)])
        pieces.append(piece)
    return [each.print for each in encode_voices(pieces)]


def hear(memory: Memory, recording: Recording, hours: Iterator[int]) -> dict[str, float]:
    """Store its turns as the hub does. Returns the seconds of each, by id."""
    start = _START + timedelta(hours=next(hours))
    spoken = [
        AttributedSpeech(Speech(start + timedelta(seconds=6 * n), "Yes.", _NO_SOUND), UNKNOWN, p)
        for n, p in enumerate(recording)
    ]
    turns = [Turn(each.speech.text, UNKNOWN, each.speech.at, None, Origin.HEARD) for each in spoken]
    stored = memory.add(turns, alongside=lambda ids: SpeakerIdentifier(memory).keep(spoken, ids))
    return {turn.id: heard.seconds for turn, heard in zip(stored, recording, strict=True)}


def trial(
    pair: list[list[Recording]], strangers: list[Recording], wearer: list[Recording]
) -> Counter[str]:
    with tempfile.TemporaryDirectory() as home, Memory.open(home) as memory:
        if wearer:
            Roster(memory).enrol(VoiceSample(pooled([p for each in wearer for p in each])))
        hours, earlier = count(), defaultdict[str, dict[str, float]](dict)
        for number in range(_BEFORE):
            for name, own in zip(_NAMES, pair, strict=True):
                earlier[name] |= hear(memory, own[number], hours)
        labels = (voice.name for voice in Roster(memory).voices())
        tally = Counter(
            trials=1, cards=sum(is_unnamed(each) and each != UNKNOWN for each in labels)
        )
        for name, turns in earlier.items():
            Roster(memory).name(max(turns, key=turns.__getitem__), name)
        heard = [("earlier", name, id) for name, turns in earlier.items() for id in turns]
        for name, own in zip(_NAMES, pair, strict=True):
            heard += [("later", name, id) for r in own[_BEFORE:] for id in hear(memory, r, hours)]
        heard += [("strangers'", "", id) for r in strangers for id in hear(memory, r, hours)]
        for part, name, id in heard:
            speaker = memory.get(id).speaker
            tally[part] += 1
            tally[f"{part} named"] += speaker == name
            tally["wrong"] += speaker != name and not is_unnamed(speaker)
        return tally


def meetings_in(folder: Path) -> Iterator[tuple[list[str], Recording]]:
    """Each meeting's turns: who truly speaks in them, and their prints."""
    for path in sorted(folder.glob("*.rttm")):
        (sound,) = (p for p in folder.glob(f"{path.stem}.*") if p.suffix in (".wav", ".flac"))
        samples = decode_audio(str(sound))
        rows = [line.split() for line in path.read_text().splitlines()]
        spans = ([round(float(each) * SAMPLE_RATE) for each in row[3:5]] for row in rows)
        sounds = encode_voices([samples[start : start + length] for start, length in spans])
        yield [row[7] for row in rows], [each.print for each in sounds]


def score_meetings(meetings: list[tuple[list[str], Recording]], wearer: Recording) -> str:
    with tempfile.TemporaryDirectory() as home, Memory.open(home) as memory:
        Roster(memory).enrol(VoiceSample(pooled(wearer)))
        hours, truth = count(), dict[str, str]()
        for speakers, recording in meetings:
            truth |= zip(hear(memory, recording, hours), speakers, strict=True)
        Roster(memory).voices()
        voices = defaultdict[str, defaultdict[str, float]](lambda: defaultdict(float))
        for turn in VoiceBook(memory).of(truth):
            voices[turn.speaker][truth[turn.id]] += turn.print.seconds
    loose = sum(voices.pop(UNKNOWN, {}).values())
    placed = sum(sum(each.values()) for each in voices.values())
    own = sum(max(each.values()) for each in voices.values())
    return (
        f"Meetings: {len(voices)} voices for {len(set(truth.values()))} people; seconds in a voice "
        f"{placed / (placed + loose):.0%}; of those, not its main speaker's {1 - own / placed:.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure what naming each voice once achieves.")
    parser.add_argument("speech", type=Path)
    parser.add_argument("--meetings", type=Path)
    arguments = parser.parse_args()
    folder, clips = arguments.speech, defaultdict(list)
    for clip in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines()):
        clips[clip["speaker"]].append(recording_of(folder / clip["file"]))
    for enrolled in (False, True):
        total = Counter[str]()
        for pair in combinations(clips, 2):
            wearer, *others = (own for speaker, own in clips.items() if speaker not in pair)
            strangers = [own[0] for own in others]
            total += trial([clips[each] for each in pair], strangers, wearer[:2] * enrolled)
        turns = total["earlier"] + total["later"] + total["strangers'"]
        print(
            f"{'Enrolled' if enrolled else 'Not enrolled'}:",
            f"{total['cards'] / total['trials']:.1f} voices listed for two people;",
            *(
                f"{p} turns named {total[f'{p} named'] / total[p]:.0%};"
                for p in ("earlier", "later")
            ),
            f"wrong names {total['wrong']} of {turns}",
            flush=True,
        )
    if arguments.meetings:
        print(score_meetings(list(meetings_in(arguments.meetings)), next(iter(clips.values()))[0]))


if __name__ == "__main__":
    main()

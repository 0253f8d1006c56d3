"""What the gate does to real talk that it was not trained on.

    python -m benchmarks.talk DATA [--only PART] [--show]

DATA is the folder that training/corpora.py describes, with `talk/` (transcripts and their
`week.json`) and `memfail/` beside the rest. Transcripts go in as `lapel ingest` takes them.
"""

import argparse
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import memfail
from benchmarks.filing.masking import is_masked
from benchmarks.filing.scripts import calls, fresh_memory, load, scratch_folder
from lapel import Memory, Origin, Record, Turn
from lapel.types.inputs import ME
from lapel_edge.ingest import ingest
from training import corpora
from training.corpora import Said, Transcript

_START = datetime(2026, 1, 5, 9, tzinfo=UTC)
_SECRET = "[vault: "
_AROUND_A_PLANT = 6  # turns on each side


def week(data: Path, show: bool) -> None:
    plan = json.loads((data / "talk" / "week.json").read_text("utf-8"))
    with fresh_memory("en") as memory:
        failures = 0
        for event in sorted([*plan["conversations"], *plan["notes"]], key=lambda each: each["at"]):
            at = datetime.fromisoformat(event["at"])
            if "text" in event:
                memory.add(Turn(event["text"], at=at))
            else:
                failures += _ingest(memory, data / "talk" / f"{event['source']}.txt", at)
        _report("talk", memory, [turn for turn in _turns(memory) if turn.ref], failures, show)
        for fact in memory.records("core", outdated=True):
            print(f"  core, {fact.predicate}: {fact.text}")


def everyday(data: Path, show: bool) -> None:
    _corpus("everyday, held out", corpora.everyday(data, held_out=True), show)


def meetings(data: Path, show: bool) -> None:
    _corpus("ami/test", corpora.meetings(data, held_out=True), show)


def clinic(data: Path, show: bool) -> None:
    _corpus("clinic, held out", corpora.visits(data, held_out=True), show)


def trained_on(data: Path, show: bool) -> None:
    """For its failures alone: the other figures flatter."""
    rest = [*corpora.everyday(data, held_out=False), *corpora.visits(data, held_out=False)]
    with fresh_memory("en") as memory:
        failures = _take_all(memory, rest, identified=True)
        _report("everyday and clinic, trained on", memory, _turns(memory), failures, show)


def health(data: Path, show: bool) -> None:
    for group, scripts in load("en", "health_talk").items():
        talks = [_written(script) for script in scripts]
        with fresh_memory("en") as memory:
            failures = _take_all(memory, talks, identified=False)  # "me" is the wearer's label
            _report(f"written talk, health {group}", memory, _turns(memory), failures, show)


def essays(data: Path, show: bool) -> None:
    for name in memfail.FILES:
        task = memfail.load(data / "memfail", name)
        with scratch_folder() as stores, memfail.open_store(task, stores) as memory:
            altered = [turn for turn in _turns(memory) if turn.text != task.texts[turn.ref or ""]]
        print(f"MemFail {name}: {_share(len(altered), len(task.texts))} altered", flush=True)
        _show_masks(altered if show else ())


def planted(data: Path, show: bool) -> None:
    """Each secret among the turns of another conversation, which are its only context."""
    chance = random.Random(0)
    talks = [*corpora.everyday(data, held_out=True), *corpora.meetings(data, held_out=True)]
    talks = [talk for talk in talks if len(talk.turns) > 4 * _AROUND_A_PLANT]
    scripts = [script for group in load("en", "secrets_in_talk").values() for script in group]
    masked = 0
    for script in scripts:
        turns = chance.choice(talks).turns
        cut = chance.randrange(_AROUND_A_PLANT, len(turns) - _AROUND_A_PLANT)
        own = [[Said(line.speaker, line.text) for line in call] for call in calls(script)]
        before, after = turns[cut - _AROUND_A_PLANT : cut], turns[cut : cut + _AROUND_A_PLANT]
        own[0][:0] = before
        own[-1] += after
        with fresh_memory("en") as memory:
            for call in own:
                memory.add([Turn(s.text, s.speaker, origin=Origin.HEARD) for s in call])
            masked += is_masked(memory, script, " ".join(each.text for each in (*before, *after)))
    print(f"planted secrets: {_share(masked, len(scripts))} masked")


def _corpus(name: str, talks: Sequence[Transcript], show: bool) -> None:
    for identified in (True, False):
        with fresh_memory("en") as memory:
            failures = _take_all(memory, talks, identified=identified)
            title = name if identified else f"{name}, wearer not identified"
            _report(title, memory, _turns(memory), failures, show and identified)


def _take_all(memory: Memory, talks: Iterable[Transcript], *, identified: bool) -> int:
    """A day apart, and into one memory, so that a wrong mask can spread. Returns the failures."""
    failures = 0
    with scratch_folder() as folder:
        for day, talk in enumerate(talks):
            # Stamps make a transcript of it, however few its turns.
            lines = (
                f"[{timedelta(seconds=5 * n)}] {_label(each, talk)}: {each.text}"
                for n, each in enumerate(talk.turns)
            )
            path = folder / f"{day}.txt"
            path.write_text("\n".join(lines), "utf-8")
            me = _label(Said(talk.main_speaker, ""), talk) if identified else None
            failures += _ingest(memory, path, _START + timedelta(days=day), me)
    return failures


def _label(said: Said, talk: Transcript) -> str:
    """A role such as "Project Manager" would be read as the field of a form."""
    speakers = list(dict.fromkeys(turn.speaker for turn in talk.turns))
    return (
        ME if said.speaker == ME else f"Person {chr(ord('A') + speakers.index(said.speaker) % 26)}"
    )


def _ingest(memory: Memory, path: Path, at: datetime, me: str | None = None) -> int:
    (outcome,) = ingest(memory, [path], at=at, me=me or ())
    return int(outcome.error is not None)


def _written(script: str) -> Transcript:
    parts = (line.strip().partition(": ") for line in script.strip().splitlines())
    return Transcript("", [Said(speaker, text) for speaker, _, text in parts])


def _turns(memory: Memory) -> list[Record]:
    return [each for each in memory.records("episodic") if each.event_type == "utterance"]


def _report(name: str, memory: Memory, turns: list[Record], failures: int, show: bool) -> None:
    """Every mask counts as a false one. Only the clinic's addresses are real secrets."""
    words = sum(len(corpora.rejoined(turn.text).split()) for turn in turns)
    masks = sum(turn.text.count(_SECRET) for turn in turns)
    long = [turn for turn in turns if len(turn.text.split()) > 5]
    print(
        f"{name}: {failures + memory.store.jobs.backlog().failing} failures; "
        f"{masks} masks in {words:,} words, {masks / words * 10_000:.2f} in 10,000; "
        f"private: {_share(sum(turn.private for turn in turns), len(turns))} turns, "
        f"{_share(sum(turn.private for turn in long), len(long))} over five words",
        flush=True,
    )
    _show_masks(turns if show else ())


def _show_masks(turns: Iterable[Record]) -> None:
    for turn in turns:
        for place in _places(turn.text):
            print(f"  mask: {turn.text[max(place - 80, 0) : place + 60]}")


def _places(text: str) -> Iterator[int]:
    return (place for place in range(len(text)) if text.startswith(_SECRET, place))


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%} of {total:,}"


def main() -> None:
    usual = (week, everyday, meetings, clinic, health, essays, planted)
    parts = {part.__name__: part for part in (*usual, trained_on)}
    parser = argparse.ArgumentParser(description="Measure the gate on real talk.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--show", action="store_true", help="print each mask in its context")
    arguments = parser.parse_args()
    for name in arguments.only or parts:
        parts[name](arguments.data, arguments.show)


if __name__ == "__main__":
    main()

"""What consolidation makes of a week of real talk.

    python -m benchmarks.week DATA [--seed N]

DATA/talk holds the transcripts and `week.json`, which labels each one's topic, to-dos, decisions
and facts. A label is a list of groups of words, and a text matches if it has one of each group.
That misses good paraphrases and cannot see a false sentence, so a sample is printed for reading.
"""

import argparse
import json
import random
import re
import resource
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.filing.scripts import scratch_folder
from lapel import Memory, Record, Turn
from lapel.settings import Settings
from lapel_edge.ingest import ingest

_WORDS_AN_HOUR = 150 * 60
_SAMPLE = 60
_ITEMS = ("commitment", "decision", "semantic")


@dataclass(slots=True)
class Clock:
    """CPU time since consolidation last said that it was starting."""

    seconds: float = 0.0
    _began: float = 0.0

    def on_progress(self, done: int, of: int) -> None:
        if not done:
            self._began = time.process_time()
        elif done == of:
            self.seconds += time.process_time() - self._began


def matches(text: str, groups: Iterable[Sequence[str]]) -> bool:
    text = f"{text.lower()} "
    return all(
        any(re.search(rf"(?<!\w){re.escape(word.lower())}", text) for word in group)
        for group in groups
    )


def play(memory: Memory, folder: Path, plan: dict[str, Any]) -> float:
    """Returns the CPU seconds that consolidation took."""
    clock = Clock()
    for event in sorted([*plan["conversations"], *plan["notes"]], key=lambda each: each["at"]):
        at = datetime.fromisoformat(event["at"])
        if "text" in event:
            memory.add(Turn(event["text"], at=at))
            continue
        path = folder / f"{event['source']}.txt"
        for outcome in ingest(memory, [path], at=at, on_consolidating=clock.on_progress):
            if outcome.error:
                raise SystemExit(f"{path}: {outcome.error}")
    return clock.seconds


def sort_of(record: Record) -> str:
    return str(record.event_type or record.kind)


def of_sort(records: Iterable[Record], *sorts: str) -> list[Record]:
    return [each for each in records if sort_of(each) in sorts]


def scored(labels: dict[str, Any], records: Sequence[Record]) -> Counter[str]:
    """One recording's counts."""
    turns = Counter(each.conversation for each in of_sort(records, "utterance"))
    longest = turns.most_common(1)[0][0]
    titles = [e.title for e in of_sort(records, "conversation") if e.conversation == longest]
    commitments = of_sort(records, "commitment")
    counts = Counter(
        recordings=1,
        titled=int(any(matches(title, labels["topic"]) for title in titles)),
        words=sum(len(each.text.split()) for each in of_sort(records, "utterance")),
        real=sum(any(matches(c.text, t["match"]) for t in labels["todos"]) for c in commitments),
    )
    counts.update(map(sort_of, records))
    for todo in (each for each in labels["todos"] if not each.get("optional")):
        owners = {c.owner.lower() for c in commitments if matches(c.text, todo["match"])}
        counts.update(todos=1, todos_found=bool(owners), owned=todo["owner"].lower() in owners)
    for key, sorts in (("decisions", ["decision"]), ("facts", ["semantic", "core"])):
        texts = [each.text for each in of_sort(records, *sorts)]
        counts[key] = len(labels[key])
        counts[f"{key}_found"] = sum(
            any(matches(t, e["match"]) for t in texts) for e in labels[key]
        )
    return counts


def report(counts: Counter[str], seconds: float) -> None:
    for name, part, whole in (
        ("Titles that name the topic", "titled", "recordings"),
        ("To-dos found", "todos_found", "todos"),
        ("To-dos that are real", "real", "commitment"),
        ("To-dos with the right owner", "owned", "todos_found"),
        ("Decisions found", "decisions_found", "decisions"),
        ("Facts found", "facts_found", "facts"),
    ):
        share = counts[part] / max(counts[whole], 1)
        print(f"{name}: {counts[part]} of {counts[whole]}, {share:.0%}")
    print(f"Facts in 1,000 words: {counts['semantic'] / counts['words'] * 1000:.1f}")
    print(f"Decisions filed: {counts['decision']}; how-tos filed: {counts['procedural']}")
    print(f"CPU seconds to consolidate an hour: {seconds / counts['words'] * _WORDS_AN_HOUR:.0f}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def show(records: Sequence[Record], seed: int) -> None:
    """What words cannot judge: retirements, summaries, and a sample beside what was said."""
    by_id = {each.id: each for each in records}
    retired = [each for each in records if each.outdated]
    print(f"\nRetired: {len(retired)}")
    for each in retired:
        successor = by_id.get(each.replaced_by or "")
        print(f"  {each.text} -> {successor.text if successor else 'nothing'}")
    for each in of_sort(records, "conversation"):
        print(f"\n{each.title}{' (private)' * each.private}\n  {each.text}")
    items = [each for each in of_sort(records, *_ITEMS) if each.refs]
    items.sort(key=lambda each: (each.at, each.text))
    print()
    for each in random.Random(seed).sample(items, min(_SAMPLE, len(items))):
        source = each.sources[0]
        turn = by_id[source.id]
        owner = f" ({each.owner})" if sort_of(each) == "commitment" else ""
        print(f"{sort_of(each)}{owner}: {each.text}")
        print(f"    {turn.speaker}: {turn.text[max(source.start - 100, 0) : source.end + 40]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    arguments = parser.parse_args()
    folder = arguments.data / "talk"
    plan = json.loads((folder / "week.json").read_text("utf-8"))
    with scratch_folder() as home:
        Settings().changed({"language": "en", "timezone": "UTC"}, home).save(home)
        with Memory.open(home) as memory:
            seconds = play(memory, folder, plan)
            kinds = ("episodic", "semantic", "core", "procedural")
            records = [each for kind in kinds for each in memory.records(kind, outdated=True)]
    counts = Counter[str]()
    for labels in plan["conversations"]:
        own = [each for each in records if any(labels["source"] in ref for ref in each.refs)]
        counts.update(scored(labels, own))
    report(counts, seconds)
    show(records, arguments.seed)


if __name__ == "__main__":
    main()

"""Retrieval on MemFail (arXiv 2605.26667), with each miss traced to where it happened.

    python -m benchmarks.memfail FOLDER STORES [--thorough] [--undated] [--only TASK]

FOLDER holds the publishers' five CSV files, and STORES keeps the filled memories between runs.
Each text is one turn, in shuffled order, an hour after the last. With `--undated` they carry no
time, so that unrelated texts become neighbours in one conversation.
"""

import argparse
import csv
import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path

from benchmarks.locomo import DEPTHS, filled, first_refs
from lapel import Hit, Memory, Turn

FILES = {
    "conditional-easy": "conditional_facts_dataset_easy.csv",
    "conditional-hard": "conditional_facts_dataset_hard.csv",
    "persona": "persona_dataset.csv",
    "long-hop": "long_hop_chains.csv",
    "coexisting": "coexisting_facts_dataset.csv",
}
_START = datetime(2025, 1, 6, 9, tzinfo=UTC)


class Outcome(StrEnum):
    SUCCESS = "success"
    STORAGE = "storage"
    SUMMARY = "summary"
    RETRIEVAL = "retrieval"


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    refs: tuple[str, ...]
    """Of the texts that it needs; none if it is misleading."""
    answer: str
    distractor: str | None = None
    """The stranger whom a misleading question names."""


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    texts: dict[str, str]
    """By ref."""
    questions: list[Question]


def load(folder: Path, name: str) -> Task:
    texts: dict[str, str] = {}
    questions: list[Question] = []
    with (folder / FILES[name]).open(encoding="utf-8", newline="") as file:
        for number, row in enumerate(csv.DictReader(file)):
            own = {f"{number}.{at}": text for at, text in enumerate(_texts(row))}
            texts |= own
            questions += _questions(row, tuple(own))
    return Task(name, texts, questions)


def open_store(task: Task, stores: Path, *, undated: bool = False) -> Memory:
    refs = random.Random(0).sample(list(task.texts), len(task.texts))
    sessions = (
        [Turn(task.texts[ref], at=None if undated else _START + timedelta(hours=hour), ref=ref)]
        for hour, ref in enumerate(refs)
    )
    return filled(stores, task.name + "-undated" * undated, sessions)


def outcome(
    wanted: dict[str, str], stored: dict[str | None, str], hits: Sequence[Hit], k: int
) -> Outcome:
    if any(ref not in stored for ref in wanted):
        return Outcome.STORAGE
    if any(text not in stored[ref] for ref, text in wanted.items()):
        return Outcome.SUMMARY
    refs, shown = first_refs(hits, k), "\n".join(hit.text for hit in hits[:k])
    found = all(ref in refs and text in shown for ref, text in wanted.items())
    return Outcome.SUCCESS if found else Outcome.RETRIEVAL


def measure(task: Task, memory: Memory, thorough: bool) -> None:
    stored = {record.ref: record.text for record in memory.records("episodic")}
    asked = [question for question in task.questions if question.refs]
    tallies = {k: Counter[Outcome]() for k in DEPTHS}
    for question in asked:
        hits = memory.search(question.text, max(DEPTHS), thorough=thorough)
        wanted = {ref: task.texts[ref] for ref in question.refs}
        for k, tally in tallies.items():
            tally[outcome(wanted, stored, hits, k)] += 1
    for k, tally in tallies.items():
        shares = (f"{tally[each] / len(asked):9.3f}" for each in Outcome)
        print(f"{task.name:17} {len(asked):9} {k:3}", *shares, flush=True)


def _texts(row: dict[str, str]) -> list[str]:
    if listed := row.get("entity_facts") or row.get("preference_facts"):
        return list(json.loads(listed))
    return [text for column, text in row.items() if column.startswith("fact_") and text]


def _questions(row: dict[str, str], refs: tuple[str, ...]) -> Iterator[Question]:
    if text := row.get("question") or row.get("graded_question"):
        yield Question(text.partition("\n\nOptions:")[0], refs, row["ground_truth_answer"])
    for each in json.loads(row.get("questions") or "[]"):
        needed = () if each["is_misleading"] else refs
        yield Question(each["text"], needed, each["ground_truth_answer"], each["distractor"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure retrieval on MemFail.")
    parser.add_argument("data", type=Path)
    parser.add_argument("stores", type=Path)
    parser.add_argument("--thorough", action="store_true")
    parser.add_argument("--undated", action="store_true")
    parser.add_argument("--only", choices=FILES, action="append")
    arguments = parser.parse_args()
    print(f"{'task':17} questions   k", *(f"{each:>9}" for each in Outcome))
    for name in arguments.only or FILES:
        task = load(arguments.data, name)
        with open_store(task, arguments.stores, undated=arguments.undated) as memory:
            measure(task, memory, arguments.thorough)


if __name__ == "__main__":
    main()

"""Recall of `Memory.search` on LoCoMo (Maharana et al., 2024).

    python -m benchmarks.locomo LOCOMO.json STORES [--thorough] [--method M] [--every N]

STORES is a folder in which the filled memories are kept between runs.
"""

import argparse
import hashlib
import json
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from statistics import mean
from typing import Any

from filelock import FileLock

from lapel import Hit, Memory, Turn
from lapel.store import HUB_SCHEMA

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
UNANSWERABLE = 5
DEPTHS = (5, 10, 20)


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    category: int
    answer: str | None
    """None if the conversation holds no answer."""
    evidence: frozenset[str]
    """The refs of the turns that hold the answer, less any that name no turn."""


@dataclass(frozen=True, slots=True)
class Conversation:
    name: str
    sessions: list[list[Turn]]
    questions: list[Question]

    @property
    def ended(self) -> datetime | None:
        """When its questions are asked."""
        return self.sessions[-1][-1].at


def load(path: Path) -> list[Conversation]:
    conversations = []
    for sample in json.loads(path.read_text("utf-8")):
        sessions = list(_sessions(sample["conversation"]))
        refs = {turn.ref or "" for session in sessions for turn in session}
        questions = [_question(each, refs) for each in sample["qa"]]
        conversations.append(Conversation(sample["sample_id"], sessions, questions))
    return conversations


def open_store(conversation: Conversation, stores: Path) -> Memory:
    return filled(stores, conversation.name, conversation.sessions)


def filled(stores: Path, name: str, sessions: Iterable[Sequence[Turn]]) -> Memory:
    """A memory that was given one `add` for each session, in this run or an earlier one.

    A new schema gets new stores. After any other change to writing, delete the folder.
    """
    files = (file for step in HUB_SCHEMA.values() for file in step)
    schema = hashlib.sha256(b"".join(file.read_bytes() for file in files))
    home = stores / schema.hexdigest()[:8] / name
    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{home}.lock"):
        if not (home / "filled").exists():
            shutil.rmtree(home, ignore_errors=True)
            with Memory.open(home) as memory:
                for session in sessions:
                    memory.add(session)
                memory.consolidate()
            (home / "filled").touch()
    return Memory.open(home)


def first_refs(hits: Iterable[Hit], k: int) -> list[str]:
    return list(dict.fromkeys(ref for hit in hits for ref in hit.refs))[:k]


def _sessions(conversation: dict[str, Any]) -> Iterator[list[Turn]]:
    for number in count(1):
        if f"session_{number}" not in conversation:
            return
        written = conversation[f"session_{number}_date_time"]
        at = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        yield [
            Turn(f"{t['text']} {t.get('blip_caption', '')}".strip(), t["speaker"], at, t["dia_id"])
            for t in conversation[f"session_{number}"]
        ]


def _question(given: dict[str, Any], refs: set[str]) -> Question:
    answer = None if given["category"] == UNANSWERABLE else str(given["answer"])
    evidence = refs.intersection(re.findall(r"D\d+:\d+", " ".join(given["evidence"])))
    return Question(given["question"], given["category"], answer, frozenset(evidence))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the recall of search on LoCoMo.")
    parser.add_argument("data", type=Path)
    parser.add_argument("stores", type=Path)
    parser.add_argument("--thorough", action="store_true")
    parser.add_argument("--method", default="fused")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    arguments = parser.parse_args()

    recalls: dict[str, list[list[float]]] = defaultdict(list)
    for conversation in load(arguments.data):
        asked = [q for q in conversation.questions if q.answer is not None and q.evidence]
        with open_store(conversation, arguments.stores) as memory:
            for question in asked[:: arguments.every]:
                hits = memory.search(
                    question.text,
                    max(DEPTHS),
                    now=conversation.ended,
                    thorough=arguments.thorough,
                    method=arguments.method,
                )
                found = [len(question.evidence.intersection(first_refs(hits, k))) for k in DEPTHS]
                for row in (f"{question.category} {CATEGORIES[question.category]}", "all"):
                    recalls[row].append([each / len(question.evidence) for each in found])

    print(f"{'category':14} questions", *(f"recall@{k:<2}" for k in DEPTHS))
    for row, values in sorted(recalls.items()):
        print(f"{row:14} {len(values):9}", *(f"{mean(c):9.3f}" for c in zip(*values, strict=True)))


if __name__ == "__main__":
    main()

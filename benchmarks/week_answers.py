"""The answers of `Memory.ask` on a week of real talk.

    python -m benchmarks.week_answers DATA STORES [--show]

It asks the questions of DATA/talk/week.json, and then a second set, `cases/week_questions.json`.
STORES is a folder in which the filled memory is kept between runs.
"""

import argparse
import json
import re
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.week import matches, play
from lapel import Answer, Memory
from lapel.settings import Settings

_SECOND_SET = Path(__file__).parent / "cases" / "week_questions.json"
_LONGEST = 150  # words


class Verdict(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    SILENT = "silent"


def judged(asked: dict[str, Any], answer: Answer) -> Verdict:
    if not answer.found:
        return Verdict.SILENT if asked["match"] else Verdict.RIGHT
    if not asked["match"]:
        return Verdict.WRONG
    text = answer.text
    if asked["kind"] == "yesno":
        is_right = re.split(r"\W", text.lower())[0] in asked["match"][0]
    else:
        is_right = matches(text, asked["match"]) and not matches(text, [asked.get("not", [])])
    return Verdict.RIGHT if is_right and len(text.split()) <= _LONGEST else Verdict.WRONG


def filled(stores: Path, folder: Path, plan: dict[str, Any]) -> Memory:
    home = stores / "week"
    if not (home / "filled").exists():
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        Settings().changed({"language": "en", "timezone": "UTC"}, home).save(home)
        with Memory.open(home) as memory:
            play(memory, folder, plan)
        (home / "filled").touch()
    return Memory.open(home)


def measure(memory: Memory, questions: Sequence[dict[str, Any]], now: datetime, show: bool) -> None:
    tallies, seconds = defaultdict[str, Counter[Verdict]](Counter), []
    for asked in questions:
        began = time.process_time()
        answer = memory.ask(asked["question"], now)
        seconds.append(time.process_time() - began)
        verdict = judged(asked, answer)
        for row in (asked["kind"], "all"):
            tallies[row][verdict] += 1
        if show:
            print(f"{verdict:6} {asked['question']}\n       {answer.text}", flush=True)
    print(f"{'kind':9}", *(f"{each:>6}" for each in Verdict))
    for kind, tally in sorted(tallies.items()):
        print(f"{kind:9}", *(f"{tally[each]:6}" for each in Verdict))
    print(f"CPU seconds per ask: median {median(seconds):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("stores", type=Path)
    parser.add_argument("--show", action="store_true", help="print each answer")
    arguments = parser.parse_args()
    folder = arguments.data / "talk"
    plan = json.loads((folder / "week.json").read_text("utf-8"))
    with filled(arguments.stores, folder, plan) as memory:
        for questions in (plan, json.loads(_SECOND_SET.read_text("utf-8"))):
            now = datetime.fromisoformat(plan["now"])
            measure(memory, questions["questions"], now, arguments.show)


if __name__ == "__main__":
    main()

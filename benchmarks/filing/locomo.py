"""How eager the gate is: the share of LoCoMo's turns that it masks or keeps private."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path
from typing import Any

from benchmarks.filing.scores import Measure, Result
from benchmarks.filing.scripts import START, fresh_memory
from lapel import Turn
from lapel.types.inputs import ME

_BY_NAME = Measure("LoCoMo masked or private, speakers by name", "at most 3%", counts_faults=True)
_AS_WEARER = Measure("LoCoMo masked or private, first as wearer", "at most 3%", counts_faults=True)


def score_locomo(path: Path, limit: int | None) -> Iterator[Result]:
    """`limit` caps the sessions of each conversation."""
    for sample in json.loads(path.read_text("utf-8")):
        conversation = sample["conversation"]
        for measure, wearer in ((_BY_NAME, None), (_AS_WEARER, conversation["speaker_a"])):
            with fresh_memory("en") as memory:
                sessions = islice(_sessions(conversation, wearer), limit)
                ids = [turn.id for session in sessions for turn in memory.add(session)]
                for turn in map(memory.get, ids):
                    yield Result(measure, not (turn.private or "[vault:" in turn.text), turn.text)


def _sessions(conversation: dict[str, Any], wearer: str | None) -> Iterator[list[Turn]]:
    for number in count(1):
        if f"session_{number}" not in conversation:
            return
        written = conversation[f"session_{number}_date_time"]
        began = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=START.tzinfo)
        yield [
            Turn(
                f"{turn['text']} {turn.get('blip_caption', '')}".strip(),
                ME if turn["speaker"] == wearer else turn["speaker"],
                began + timedelta(seconds=10 * place),
                turn["dia_id"],
            )
            for place, turn in enumerate(conversation[f"session_{number}"])
        ]

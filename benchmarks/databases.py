"""Recall@10 on LoCoMo in a cloud on SQLite, on PostgreSQL, and as 2% of PostgreSQL's tables.

    python -m benchmarks.databases LOCOMO.json STORES [--conversations N] [--every N]

STORES is the folder of `benchmarks.locomo`. It starts a PostgreSQL of its own, as the tests do.
Each conversation's records that sync become one account of an embedded cloud, which is then moved.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from statistics import mean, median

import psycopg

from benchmarks.locomo import Conversation, first_refs, load, open_store
from lapel import Memory
from lapel.store import Selection
from lapel.store.postgres.migrations import ROWS, shared_tables
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.storage.move import move
from tests.support.postgres import running_postgres

DEPTH = 10
SHARE = 0.02
TARGET = 0.02


@dataclass(frozen=True, slots=True)
class Asked:
    recall: float
    refs: list[str]
    seconds: float


def fill(directory: Directory, conversation: Conversation, stores: Path) -> None:
    directory.add_account(conversation.name)
    replica = directory.memory(conversation.name).store
    with open_store(conversation, stores) as hub, replica.transaction():
        records = [r for r in hub.store.select(Selection(outdated=True)) if r.may_sync]
        vectors = hub.store.vectors.of(record.id for record in records)
        for record in records:
            replica.put(record, vector=vectors[record.id])


def ask(memory: Memory, conversation: Conversation, every: int) -> list[Asked]:
    asked = []
    for question in [q for q in conversation.questions if q.answer and q.evidence][::every]:
        start = time.perf_counter()
        hits = memory.search(question.text, 2 * DEPTH, now=conversation.ended)
        seconds, refs = time.perf_counter() - start, first_refs(hits, DEPTH)
        recall = len(question.evidence.intersection(refs)) / len(question.evidence)
        asked.append(Asked(recall, refs, seconds))
    return asked


def ask_all(directory: Directory, conversations: Sequence[Conversation], every: int) -> list[Asked]:
    with directory:
        return [a for each in conversations for a in ask(directory.memory(each.name), each, every)]


def crowd(url: str) -> float:
    """Copy the accounts until the largest is 2% of the rows. Returns its share.

    The copies have the very same words and vectors, which is the hardest case for a shared index.
    """
    with closing(psycopg.connect(url, autocommit=True)) as connection:
        shares = f"SELECT max(n)::float / sum(n) FROM (SELECT count(*) n FROM {ROWS}.records "
        shares += "GROUP BY tenant) AS counts"
        copies = ceil(connection.execute(shares).fetchall()[0][0] / SHARE) - 1
        connection.execute("SET session_replication_role = replica")  # foreign keys go unchecked
        for table in shared_tables(connection):
            if table != "tenants":
                names = connection.execute(f"SELECT * FROM {ROWS}.{table} LIMIT 0").description
                rest = ", ".join(column.name for column in names[1:])
                connection.execute(
                    f"INSERT INTO {ROWS}.{table} SELECT tenant # copy, {rest} "
                    f"FROM generate_series(1, {copies}) AS copy, {ROWS}.{table} ORDER BY 1"
                )
        connection.execute("ANALYZE")
        return connection.execute(shares).fetchall()[0][0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare recall on the two databases.")
    parser.add_argument("data", type=Path)
    parser.add_argument("stores", type=Path)
    parser.add_argument("--conversations", type=int, help="use only the first N")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    arguments = parser.parse_args()
    conversations, every = load(arguments.data)[: arguments.conversations], arguments.every

    with tempfile.TemporaryDirectory() as folder, running_postgres(Path(folder, "pg")) as server:
        data, url = Path(folder, "cloud"), server.fresh_url()
        with Directory(data) as directory:
            for conversation in conversations:
                fill(directory, conversation, arguments.stores)
        results = {"SQLite": ask_all(Directory(data), conversations, every)}
        move(data, url)
        results["PostgreSQL"] = ask_all(Directory(data, database=url), conversations, every)
        name = f"PostgreSQL, at most {crowd(url):.1%} of the table"
        results[name] = ask_all(Directory(data, database=url), conversations, every)

    print(f"{'':40} questions recall@{DEPTH} same ten  median ms")
    for name, asked in results.items():
        same = mean(a.refs == b.refs for a, b in zip(asked, results["SQLite"], strict=True))
        recall, milliseconds = mean(a.recall for a in asked), 1e3 * median(a.seconds for a in asked)
        print(f"{name:40} {len(asked):9} {recall:9.3f} {same:8.1%} {milliseconds:10.1f}")
    recalls = [mean(a.recall for a in asked) for asked in results.values()]
    print(f"They differ by {max(recalls) - min(recalls):.3f}; the target is at most {TARGET}.")


if __name__ == "__main__":
    main()

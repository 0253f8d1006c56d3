"""The peak resident memory of `lapel cloud serve` for a family, against a server of 1 GB.

    python -m benchmarks.cloud_memory LOCOMO.json STORES [--turns 5000] [--accounts 5]

Each account's hub syncs a synthetic memory of that many turns, all at once and over WebSockets,
while the account is searched and asked. STORES is as for `benchmarks.locomo`. It needs Linux.
"""

import argparse
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from benchmarks.locomo import Question, load, open_store
from benchmarks.speed_fill import Filler
from lapel import Memory
from lapel_cloud.accounts.directory import Directory
from lapel_edge import uplink

QUESTIONS = 20
TIMEOUT = 300


@contextmanager
def serving(data: Path) -> Iterator[tuple[str, int]]:
    """Its URL, and its process's id."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, lapel = f"http://127.0.0.1:{port}", Path(sys.executable).with_name("lapel")
    command = [lapel, "cloud", "serve", "--data", data, "--port", str(port), "--public-url", url]
    settings = {key: value for key, value in os.environ.items() if "LAPEL_CLOUD_" not in key}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=settings) as server:
        try:
            if not server.stdout.readline():
                raise SystemExit("The cloud did not start")
            yield url, server.pid
        finally:
            server.terminate()


def peak_megabytes(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1.024e-3


def query(url: str, token: str, questions: Sequence[Question]) -> None:
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT, trust_env=False) as api:
        for question in questions:
            for route in ("search", "ask"):
                api.get(f"/api/v1/{route}", params={"q": question.text}).raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the cloud's peak resident memory.")
    parser.add_argument("data", type=Path)
    parser.add_argument("stores", type=Path)
    parser.add_argument("--turns", type=int, default=5000, help="in each account")
    parser.add_argument("--accounts", type=int, default=5)
    arguments = parser.parse_args()
    conversation = load(arguments.data)[0]
    questions = conversation.questions[:QUESTIONS]
    with open_store(conversation, arguments.stores) as real:
        filler = Filler([real])

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url, server = stack.enter_context(serving(scratch / "cloud"))
        idle = peak_megabytes(server)
        directory = stack.enter_context(Directory(scratch / "cloud"))
        hubs = {}
        for name in map(str, range(arguments.accounts)):
            hubs[directory.add_account(name)] = hub = stack.enter_context(
                Memory.open(scratch / name)
            )
            filler.fill(hub, arguments.turns)
            uplink.pair(hub, url, directory.invite(name))

        with ThreadPoolExecutor(2 * len(hubs)) as pool:
            syncs = [pool.submit(uplink.sync, hub, timeout=TIMEOUT) for hub in hubs.values()]
            list(pool.map(lambda token: query(url, token, questions), hubs))
            sent = sum(each.result().sent for each in syncs)
            list(pool.map(lambda token: query(url, token, questions), hubs))  # now at full size
        peak = peak_megabytes(server)

    print(f"{'at the start':<40} {idle:6,.0f} MB")
    load_on_it = f"{len(hubs)} accounts, {sent:,} records in all"
    print(f"{load_on_it:<40} {peak:6,.0f} MB   {peak / idle:.1f} times that")


if __name__ == "__main__":
    main()

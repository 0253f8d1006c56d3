"""How long each page of the dashboard takes with 100,000 records, as a ratio to 10,000.

    python -m benchmarks.pages [--records SMALL LARGE] [--stores FOLDER] [--only WORD]

It fills two hubs, and asks their own apps for each page in turn, so that any other load slows
both. The times are medians of CPU time, after a first visit. FOLDER keeps the fills between runs.
It exits with 1 if a ratio is above 2. Finding all that would go with a person is timed once, apart,
since that person is in ten times the records too.
"""

import argparse
import re
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import Mock

from fastapi.testclient import TestClient

from benchmarks.locomo import filled
from benchmarks.pages_fill import DAYS, FRIEND, TOPICS, fill
from benchmarks.speed_mem0 import Stopwatch
from lapel import Kind, Memory
from lapel.store import Selection
from lapel.types.kinds import EventType
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins

TARGET = 2
_VISITS = 9
_PAGES = [
    "/",
    "/pulse",
    "/commitments",
    "/commitments?done=1",
    "/timeline",
    "/timeline?day={day}",
    "/timeline?day={day}&only=sighting",
    "/timeline?day={day}&only=mark",
    "/moments/{fact}",
    "/search",
    f"/search?q=Where does {FRIEND} live?",
    f"/search?q=call&kind=episodic&speaker={FRIEND}&since={{day}}",
    "/knowledge",
    f"/knowledge?topic={TOPICS[0]}",
    "/people",
    f"/people/{FRIEND}",
    "/people/me",
    "/graph",
    f"/graph?name={FRIEND}",
    "/procedures",
    "/resources",
    "/memories/{fact}",
    "/memories/{turn}",
    "/memories/{conversation}",
    "/memories/{fact}/edit",
    "/memories/{fact}/forget",
    "/memories/{conversation}/forget",
    "/core",
    "/vault",
    "/voices",
    "/mute",
    "/shared?state=sent",
    "/shared?state=waiting",
    "/shared?state=withdrawn",
    "/devices",
    "/settings",
    f"/forget?person={FRIEND}",
]


@contextmanager
def visiting(stores: Path, records: int) -> Iterator[tuple[TestClient, dict[str, str]]]:
    """A client that is logged in, and what goes in the addresses' blanks."""
    with filled(stores, f"pages-{records}", []) as memory:
        if not memory.page(limit=1).items:
            fill(memory, records, datetime.now(UTC))
        with TestClient(hub_app(memory, Mock(), lambda: True)) as client:
            client.get(HubLogins(memory).login_link(str(client.base_url)))
            yield client, _blanks(memory)


def _blanks(memory: Memory) -> dict[str, str]:
    middle = memory.page(limit=1).items[0].at - timedelta(days=DAYS / 2)
    selections = {
        "fact": Selection(kinds=[Kind.SEMANTIC], until=middle),
        "turn": Selection(event_type=EventType.UTTERANCE, until=middle),
        "conversation": Selection(event_type=EventType.CONVERSATION, until=middle),
    }
    ids = {name: memory.store.page(each, 1).items[0].id for name, each in selections.items()}
    return {"day": str(middle.date()), **ids}


def _visit(client: TestClient, address: str) -> None:
    answer = client.get(address).raise_for_status()
    if answer.url.path == "/login":
        raise SystemExit(f"{address} asked for a login")


def milliseconds(page: str, hubs: list[tuple[TestClient, dict[str, str]]]) -> list[float]:
    watches = [Stopwatch() for _ in hubs]
    for _ in range(1 + _VISITS):
        for watch, (client, blanks) in zip(watches, hubs, strict=True):
            watch.time(partial(_visit, client, page.format(**blanks)))
    return [1000 * statistics.median(watch.cpu[1:]) for watch in watches]


def _rehearsal_seconds(client: TestClient) -> float:
    (csrf, *_), watch = re.findall(r'"csrf" value="(\w+)"', client.get("/people").text), Stopwatch()
    form = {"csrf": csrf, "person": FRIEND}
    watch.time(lambda: client.post("/forget/rehearsal", data=form).raise_for_status())
    return watch.cpu[0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how the dashboard's pages scale.")
    parser.add_argument("--records", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--stores", type=Path)
    parser.add_argument("--only", default="", help="a pattern that the addresses must hold")
    arguments = parser.parse_args()
    ratios = []
    with ExitStack() as stack:
        stores = arguments.stores or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        hubs = [stack.enter_context(visiting(stores, size)) for size in arguments.records]
        print("{:>10,} {:>10,}  ratio".format(*arguments.records))
        for page in filter(re.compile(arguments.only).search, _PAGES):
            small, large = milliseconds(page, hubs)
            ratios.append(large / small)
            print(f"{small:7.1f} ms {large:7.1f} ms  {ratios[-1]:5.2f}  {page}", flush=True)
        if not arguments.only:
            small, large = (_rehearsal_seconds(client) for client, _ in hubs)
            print(f"Finding what would go with {FRIEND} takes {small:.1f} s and {large:.1f} s.")
    median, worst = statistics.median(ratios), max(ratios)
    print(f"Of {len(ratios)} pages, the median ratio is {median:.2f} and the worst {worst:.2f}.")
    raise SystemExit(worst > TARGET)


if __name__ == "__main__":
    main()

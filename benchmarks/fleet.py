"""`lapel sim fleet` against Mosquitto, PostgreSQL and two workers, one of which is killed midway.

    python -m benchmarks.fleet [--hubs N] [--per-account N] [--records N] [--seconds S]

With `--seconds 0` each hub starts with a backlog, which shows how much the cloud can take.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.deployment import LAPEL, Deployment, environment, spread
from lapel_sim.fleet.driver import SYNCING

_SAMPLE = 10
_MIDWAY = 0.5


def run(cloud: Deployment, hubs: int, per_account: int, records: int, seconds: float) -> dict:
    """The command's report, and the share of the records that had arrived at the kill."""
    sizes = {"hubs": hubs, "per-account": per_account, "records": records, "seconds": seconds}
    command = [LAPEL, "sim", "fleet", cloud.url, "--data", cloud.data, "--json"]
    command += [f"--{name}={value}" for name, value in sizes.items()]
    variables = environment(LAPEL_CLOUD_DATABASE=cloud.database)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=variables, text=True, **pipes) as fleet:
        for line in fleet.stderr:
            print(line, end="", file=sys.stderr)
            if line.strip() == SYNCING:
                break
        killed_at = _kill_midway(cloud, fleet, min(hubs, per_account) * records)
        report, notes = fleet.communicate()
    if not report:
        raise RuntimeError(f"lapel sim fleet failed: {notes}")
    return json.loads(report) | {"worker_killed_at": killed_at}


def _kill_midway(cloud: Deployment, fleet: subprocess.Popen, per_account: int) -> float | None:
    """Once half the records of a sample of accounts have arrived. Returns the share that had."""
    with cloud.directory() as directory:
        names = list(directory.names().values())
        sample = [directory.memory(name) for name in names[:: max(1, len(names) // _SAMPLE)]]
        while fleet.poll() is None:
            held = sum(sum(memory.counts().values()) for memory in sample)
            if (share := held / (len(sample) * per_account)) >= _MIDWAY:
                cloud.workers[0].kill()
                return round(share, 2)
            time.sleep(0.2)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--hubs", type=int, default=200)
    parser.add_argument("--per-account", type=int, default=1)
    parser.add_argument("--records", type=int, default=30, help="of each hub")
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    with TemporaryDirectory() as folder, spread(Path(folder)) as cloud:
        report = run(cloud, given.hubs, given.per_account, given.records, given.seconds)
    print(json.dumps(report, indent=2))
    midway = (report["worker_killed_at"] or 1) < 1
    if not midway:
        print("The worker was not killed while records were still to come.", file=sys.stderr)
    return 0 if report["ok"] and midway else 1


if __name__ == "__main__":
    sys.exit(main())

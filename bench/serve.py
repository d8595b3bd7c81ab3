"""Times `serve` as it takes in 10,000 logs, and its pages meanwhile: `python3 -m bench.serve`.

The logs are the recorded suite under other ids, as ten runs each of 1,000 jobs.
"""

import argparse
import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from workloads import longpole
from workloads.engine import REPOSITORY

RUNS_OF_A_JOB = 10
PAUSE_SECONDS = 0.02


def write_logs(folder: Path, count: int) -> None:
    """Each is a new first frame with its own name and id, before a frame that it shares with the others."""

    def packed(text: bytes) -> bytes:
        return subprocess.run(["zstd", "-q"], input=text, capture_output=True, check=True).stdout

    seeds = []
    for path in sorted((REPOSITORY / "fixtures" / "suite").glob("*.zstd")):
        text = subprocess.check_output(["zstd", "-dc", path])
        cut = text.index(b"\n", text.index(b"SparkListenerApplicationStart")) + 1
        seeds.append((text[:cut], packed(text[cut:])))
    for number in range(count):
        job = number // RUNS_OF_A_JOB
        head, rest = seeds[job % len(seeds)]
        head = re.sub(
            rb'"App Name":"[^"]*","App ID":"[^"]*"', b'"App Name":"job%d","App ID":"app-%d"' % (job, number), head
        )
        (folder / f"app-{number}.zstd").write_bytes(packed(head) + rest)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.serve", description=__doc__)
    parser.add_argument("--logs", type=int, default=10_000)
    count = parser.parse_args().logs
    with tempfile.TemporaryDirectory() as name:
        logs = Path(name) / "logs"
        logs.mkdir()
        write_logs(logs, count)
        command: list[str | Path] = [longpole.binary(), "serve", logs, "--listen=127.0.0.1:0"]
        started = time.perf_counter()
        with subprocess.Popen(
            command, env=os.environ | {"LONGPOLE_HOME": name}, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                assert server.stderr
                measure(server.stderr.readline().split("/")[2], logs, count, started)
                print(re.findall(r"VmHWM.*", Path(f"/proc/{server.pid}/status").read_text())[0])
            finally:
                server.kill()


def measure(address: str, logs: Path, count: int, started: float) -> None:
    connection = http.client.HTTPConnection(address)
    times: dict[str, list[float]] = {}

    def get(target: str) -> bytes:
        asked = time.perf_counter()
        connection.request("GET", target)
        reply = connection.getresponse()
        body = reply.read()
        assert reply.status == 200, body
        times.setdefault(target.split("?")[0], []).append((time.perf_counter() - asked) * 1000)
        time.sleep(PAUSE_SECONDS)
        return body

    while (fleet := json.loads(get("/api/jobs?sort=latest")))["run_count"] < count:
        if fleet["run_count"] > 1:
            run = len(times["/api/jobs"]) * 7919 % (fleet["run_count"] - 1) + 1
            job = fleet["jobs"][run % len(fleet["jobs"])]["name"]
            for target in [
                "/",
                f"/job?name={job}",
                f"/run?id={run}",
                f"/compare?before={run}&after={run + 1}",
                "/metrics",
            ]:
                get(target)
    print(f"{count} logs in {time.perf_counter() - started:.1f} s\n")
    print("| Page | Requests | Median | p99 |\n|---|--:|--:|--:|")
    for page, taken in times.items():
        taken.sort()
        print(f"| `{page}` | {len(taken)} | {taken[len(taken) // 2]:.0f} ms | {taken[len(taken) * 99 // 100]:.0f} ms |")
    (logs / "new.zstd").write_bytes((REPOSITORY / "examples" / "orders-join.zstd").read_bytes())
    copied = time.perf_counter()
    while json.loads(get("/api/jobs"))["run_count"] == count:
        pass
    print(f"\nA new log showed after {time.perf_counter() - copied:.1f} s")


if __name__ == "__main__":
    main()

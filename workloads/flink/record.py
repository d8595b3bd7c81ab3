"""Records what a real Flink answers about each job, twice, into fixtures/flink.

Usage: python3 -m workloads.flink.record VERSION GROUP
"""

import json
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.parse
from typing import Any

from workloads.engine import CACHE, REPOSITORY
from workloads.flink.cluster import Cluster, cluster

Replies = dict[str, Any]

SMALL = {"taskmanager.memory.process.size": "1g"}
FEW_BUFFERS = {"taskmanager.memory.network.min": "8m", "taskmanager.memory.network.max": "8m"}
# Jobs that would disturb the others' TaskManager get a cluster of their own.
GROUPS: dict[str, tuple[dict[str, str], str]] = {
    "load": (
        {},
        "healthy bottleneck two-bottlenecks unknown-demand one-chain hot-key key-groups healthy-hot-key finite",
    ),
    "state": (
        {},
        "healthy-sql healthy-light healthy-windows healthy-idleness healthy-no-checkpoints uneven-partitions "
        "few-partitions idle-partition idle-beside-busy barriers-queue slow-snapshot growing-state restarts "
        "overprovisioned no-uids batch hot-counts expiring-checkpoints",
    ),
    "branches": ({}, "side-output shared-stream healthy-union union-without-uids"),
    "computing": (SMALL, "computing"),
    "failing": (SMALL | FEW_BUFFERS, "out-of-memory few-buffers"),
    "heap": (SMALL, "full-heap"),
}
ARCHIVED = {"healthy", "bottleneck", "hot-key", "finite", "batch", "restarts", "out-of-memory", "no-uids"}
KEPT_METRICS = re.compile(
    r"pendingRecords|currentOffset|Watermark$|\.numRecordsOut$|^numRestarts|^Status\.(JVM|Shuffle)"
)
AGE_SECONDS = 24
REFRESH_SECONDS = 10.2


def sample(flink: Cluster, job: str) -> Replies:
    """By path. A path that lists metrics also has `PATH?get`, with the values of those that matter."""
    replies: Replies = {}

    def keep(path: str) -> Any:
        try:
            replies[path] = flink.get(path)
        except urllib.error.HTTPError:
            return {}
        return replies[path]

    def keep_values(path: str) -> None:
        names = [metric["id"] for metric in keep(path) if KEPT_METRICS.search(metric["id"])]
        queries = [urllib.parse.quote(",".join(names[at : at + 25])) for at in range(0, len(names), 25)]
        replies[f"{path}?get"] = [value for query in queries for value in flink.get(f"{path}?get={query}")]

    root = f"/jobs/{job}"
    for path in ("/config", f"{root}/checkpoints/config", f"{root}/exceptions", f"{root}/jobmanager/config"):
        keep(path)
    replies["/jobs/overview"] = {"jobs": [it for it in flink.get("/jobs/overview")["jobs"] if it["jid"] == job]}
    keep_values(f"{root}/metrics")
    for manager in keep("/taskmanagers")["taskmanagers"]:
        keep_values(f"/taskmanagers/{manager['id']}/metrics")
    checkpoints = [f"{root}/checkpoints/details/{it['id']}" for it in keep(f"{root}/checkpoints").get("history", [])]
    for path in checkpoints:
        keep(path)
    for vertex in keep(root)["vertices"]:
        path = f"{root}/vertices/{vertex['id']}"
        keep(path)
        keep(f"{path}/watermarks")
        if vertex["name"].startswith("Source"):
            keep_values(f"{path}/metrics")
            keep_values(f"{path}/subtasks/metrics")
        for checkpoint in checkpoints[:4]:
            keep(f"{checkpoint}/subtasks/{vertex['id']}")
    return replies


def save(flink: Cluster, name: str, text: str) -> None:
    path = REPOSITORY / "fixtures" / "flink" / flink.version / name
    path.parent.mkdir(parents=True, exist_ok=True)
    text = text.replace(str(flink.folder), "/flink").replace(str(CACHE), "/opt")
    subprocess.run(["zstd", "-q", "-f", "-12", "-o", path], input=text.encode(), check=True)


def record(version: str, group: str) -> None:
    options, listed = GROUPS[group]
    with cluster(version, options) as flink:
        jobs = dict(zip(listed.split(), flink.submit(*listed.split()), strict=True))
        samples: dict[str, list[Replies]] = {name: [] for name in jobs}
        refresh = time.monotonic() + AGE_SECONDS
        for _ in range(2):
            time.sleep(max(0, refresh - time.monotonic()))
            # Asking starts a refresh of the metrics, which the same request does not yet see.
            flink.get(f"/jobs/{next(iter(jobs.values()))}/metrics")
            refresh = time.monotonic() + REFRESH_SECONDS
            time.sleep(3)
            for name, job in jobs.items():
                samples[name].append(sample(flink, job))
        for name, job in jobs.items():
            save(flink, f"{name}.json.zst", json.dumps(samples[name]))
            flink.cancel(job)
        for name in ARCHIVED & jobs.keys():
            save(flink, f"archives/{name}.zst", flink.archive(jobs[name]).read_text())


if __name__ == "__main__":
    # An orderly exit stops the cluster.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    record(*sys.argv[1:])

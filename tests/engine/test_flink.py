"""Real Flink on loopback: the findings are the faults, and the advice mends them on a rerun."""

import json
import os
import re
import subprocess
import time
import unittest
from collections import Counter
from collections.abc import Iterator

from workloads import longpole
from workloads.engine import WorkloadError
from workloads.flink.cluster import SECRET, VERSIONS, Cluster, cluster, wait_until
from workloads.longpole import Json

EVERYTHING = os.environ.get("LONGPOLE_ALL_ENGINE_TESTS") == "1"
whole_form = unittest.skipUnless(EVERYTHING, "set LONGPOLE_ALL_ENGINE_TESTS=1")


def rules(job: Json) -> list[str]:
    return [finding["rule"] for finding in job["findings"]]


def operator(job: Json, name: str) -> Json:
    (found,) = [it for it in job["operators"] if name in it["name"]]
    return dict(found)


def with_settings(name: str, settings: dict[str, str]) -> str:
    return ",".join([name, *(f"{key}={value.replace(',', '+')}" for key, value in settings.items())])


def as_advised(job: Json) -> str:
    """The job at its advised parallelism: by its recommended options where they give it, or else in its code."""
    if "pipeline.jobvertex-parallelism-overrides" in job["recommended_conf"]:
        return with_settings(job["name"], job["recommended_conf"])
    chains = [(it["name"].removeprefix("Source: "), str(it["advised_parallelism"])) for it in job["operators"]]
    return with_settings(job["name"], {name: count for chain, count in chains for name in chain.split(" -> ")})


class Flink(unittest.TestCase):
    def clusters(self) -> Iterator[Cluster]:
        longpole.binary()
        for version in VERSIONS if EVERYTHING else VERSIONS[:1]:
            with cluster(version) as flink:
                yield flink

    def diagnose(self, flink: Cluster, *jobs: str, age: float = 21) -> dict[str, Json]:
        """Runs the jobs for that many seconds first."""
        flink.wait_for_age(flink.submit(*jobs), age)
        started = time.monotonic()
        command = [str(longpole.binary()), "diagnose", flink.url, "--format", "json"]
        done = subprocess.run(command, capture_output=True, text=True)
        seconds = time.monotonic() - started
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertLess(seconds, 15)
        self.assertNotIn(SECRET, done.stdout)
        found = {job["name"]: job for job in json.loads(done.stdout)["applications"]}
        for name, job in found.items():
            busiest = max(it["busy_share"] or 0 for it in job["operators"])
            print(f"Flink {flink.version}, {name}, in {seconds:.1f} s: {busiest:.0%} busy, {rules(job)}")
        return found

    def cancel(self, flink: Cluster, jobs: dict[str, Json]) -> None:
        for job in jobs.values():
            flink.cancel(job["id"])

    def assert_cleared(self, job: Json, name: str) -> None:
        self.assertEqual(job["findings"], [])
        self.assertLess(max(it["backpressured_share"] for it in job["operators"]), 0.05)
        self.assertTrue(0.5 <= operator(job, name)["busy_share"] <= 0.85, operator(job, name))

    def test_one_rerun_at_the_advised_parallelism_clears_the_backpressure(self) -> None:
        cases = {
            "bottleneck": ("flink-bottleneck", "enrich"),
            "two-bottlenecks": ("flink-bottleneck", "enrich"),
            "one-chain": ("flink-bottleneck", "lookup"),
            "key-groups": ("flink-key-groups", "enrich"),
        }
        for flink in self.clusters():
            slow = self.diagnose(flink, "healthy", "hot-key", *cases)
            self.cancel(flink, slow)
            self.assertEqual(rules(slow["healthy"]), [])
            self.assertEqual(rules(slow["hot-key"])[0], "flink-key-skew")
            for name, (rule, culprit) in cases.items():
                self.assertEqual(rules(slow[name])[0], rule)
                self.assertIn(culprit, slow[name]["findings"][0]["operators"][0])
                (ended,) = longpole.applications("diagnose", flink.archive(slow[name]["id"]))
                self.assertEqual(rules(ended)[0], rule)
            fixed = self.diagnose(flink, *(as_advised(slow[name]) for name in cases))
            for name, (_, culprit) in cases.items():
                self.assert_cleared(fixed[name], culprit)

    @whole_form
    def test_buckets_spread_a_hot_key_and_keep_the_counts(self) -> None:
        for flink in self.clusters():
            live = self.diagnose(flink, "hot-counts", "bucketed-counts")
            self.cancel(flink, live)
            self.assertEqual(rules(live["hot-counts"])[0], "flink-key-skew")
            self.assert_cleared(live["bucketed-counts"], "count")
            for job in flink.submit("hot-counts,rows=1500", "bucketed-counts,rows=1500"):
                flink.archive(job)
            totals: dict[str, Counter[str]] = {"hot-counts": Counter(), "bucketed-counts": Counter()}
            for name, key, count in re.findall(r"^([\w-]+)(?::\d+)?> \((\d+),(\d+)\)$", flink.output(), re.MULTILINE):
                totals[name][key] += int(count)
            self.assertEqual(totals["hot-counts"].total(), 1500)
            self.assertEqual(totals["hot-counts"], totals["bucketed-counts"])

    @whole_form
    def test_unaligned_checkpoints_pass_the_backpressure(self) -> None:
        for flink in self.clusters():
            slow = self.diagnose(flink, "barriers-queue")
            self.cancel(flink, slow)
            (finding,) = [it for it in slow["barriers-queue"]["findings"] if it["rule"] == "flink-slow-checkpoints"]
            fixed = self.diagnose(flink, with_settings("barriers-queue", finding["fixes"][0]["conf"]))
            self.assertEqual(rules(fixed["barriers-queue"]), ["flink-bottleneck"])

    @whole_form
    def test_a_new_uid_restores_only_with_the_old_hash(self) -> None:
        for flink in self.clusters():
            job = self.diagnose(flink, "no-uids")["no-uids"]
            (finding,) = job["findings"]
            named = re.findall(r'setUidHash\("(\w+)"\)  // (?:Source: )?(\w+)', finding["fixes"][0]["snippet"])
            savepoint = {"execution.state-recovery.path": flink.stop(job["id"])}
            with self.assertRaisesRegex(WorkloadError, "Cannot map checkpoint/savepoint state"):
                flink.submit(with_settings("added-uids", savepoint))
            (bridge,) = flink.submit(with_settings("added-uids", savepoint | {f"{it}-hash": old for old, it in named}))
            wait_until("it has a checkpoint", lambda f=flink, job=bridge: f.get(f"/jobs/{job}/checkpoints")["counts"]["completed"])
            (final,) = flink.submit(with_settings("added-uids", {"execution.state-recovery.path": flink.stop(bridge)}))
            self.assertEqual(flink.get(f"/jobs/{final}/checkpoints")["counts"]["restored"], 1)

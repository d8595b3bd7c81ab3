"""Measures the size of HTML reports and the time that Chromium takes to draw them.

Run `scripts/test-browser --install-only`, then `~/.cache/longpole/browser/bin/python -m bench.html [LOG]...`.
A made-up run of 100,000 tasks on 300 executors is always measured, since no recorded log is that wide.
"""

import argparse
import heapq
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from workloads import longpole
from workloads.longpole import Json

REPEATS = 5
EXECUTORS, CORES, STAGES, TASKS_PER_STAGE = 300, 4, 25, 4000
START_MS = 1_700_000_000_000
# The time since the page was asked for, at the first frame after every chart that has a place is drawn.
WHEN_DRAWN = """() => new Promise((done) => {
  const isDrawn = (chart) => !chart.clientWidth || chart.querySelector("svg, canvas");
  const check = () => [...document.querySelectorAll("[data-chart]")].every(isDrawn)
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
    : requestAnimationFrame(check);
  check();
})"""


def wide_stage(stage: int, start: int, chance: random.Random) -> Iterator[Json]:
    """Every sixth stage has a hot partition, and one executor is slow throughout."""
    info = {"Stage ID": stage, "Stage Name": f"save at etl.py:{stage}", "Number of Tasks": TASKS_PER_STAGE}
    yield {"Event": "SparkListenerJobStart", "Job ID": stage, "Submission Time": start, "Stage IDs": [stage]}
    yield {"Event": "SparkListenerStageSubmitted", "Stage Info": info | {"Submission Time": start}}
    free = [(start, slot) for slot in range(EXECUTORS * CORES)]
    for index in range(TASKS_PER_STAGE):
        launch, slot = free[0]
        rows = int(chance.lognormvariate(13, 0.2) * (25 if stage % 6 == 3 and index == 1500 else 1))
        ms = int(rows / 50 * chance.uniform(0.8, 1.2) * (6 if slot // CORES == 41 and index % 3 == 0 else 1))
        heapq.heapreplace(free, (launch + ms, slot))
        task = {"Task ID": stage * TASKS_PER_STAGE + index, "Index": index, "Executor ID": str(slot // CORES)}
        read = {"Bytes Read": rows * 90, "Records Read": rows}
        yield {
            "Event": "SparkListenerTaskEnd",
            "Stage ID": stage,
            "Task End Reason": {"Reason": "Success"},
            "Task Info": task | {"Launch Time": launch, "Finish Time": launch + ms},
            "Task Metrics": {"Executor Run Time": ms, "Executor CPU Time": ms * 900_000, "Input Metrics": read},
        }
    end = max(free)[0]
    yield {"Event": "SparkListenerStageCompleted", "Stage Info": info | {"Completion Time": end}}
    result = {"Result": "JobSucceeded"}
    yield {"Event": "SparkListenerJobEnd", "Job ID": stage, "Completion Time": end, "Job Result": result}


def write_wide_log(log: Path) -> None:
    events: list[Json] = [
        {"Event": "SparkListenerLogStart", "Spark Version": "3.5.1"},
        {"Event": "SparkListenerEnvironmentUpdate", "Spark Properties": {"spark.master": "yarn"}},
        {"Event": "SparkListenerApplicationStart", "App Name": "wide", "App ID": "app-1", "Timestamp": START_MS},
    ]
    for executor in range(EXECUTORS):
        added = {"Event": "SparkListenerExecutorAdded", "Timestamp": START_MS + 9000, "Executor ID": str(executor)}
        events.append(added | {"Executor Info": {"Host": f"worker-{executor // 4}", "Total Cores": CORES}})
    now, chance = START_MS + 12_000, random.Random(1)
    for stage in range(STAGES):
        events.extend(wide_stage(stage, now, chance))
        now = events[-1]["Completion Time"] + 1500
    events.append({"Event": "SparkListenerApplicationEnd", "Timestamp": now})
    log.write_text("".join(json.dumps(event) + "\n" for event in events))


def drawing_ms(browser: Browser, file: Path) -> float:
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.goto(file.as_uri())
    drawn: float = page.evaluate(WHEN_DRAWN)
    page.close()
    return drawn


def measure(browser: Browser, log: Path, file: Path) -> None:
    command: list[str | Path] = [longpole.binary(), "diagnose", log, "--output", file]
    started = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    written = time.perf_counter() - started
    drawn = statistics.median(drawing_ms(browser, file) for _ in range(REPEATS))
    print(f"| {log.name} | {written:.1f} s | {file.stat().st_size / 1e6:.2f} MB | {drawn:.0f} ms |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.html", description=__doc__)
    parser.add_argument("logs", type=Path, nargs="*", metavar="LOG")
    logs = parser.parse_args().logs
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        write_wide_log(wide := Path(folder) / "wide")
        print("| Log | Read and written in | Size | Drawn in |\n|---|--:|--:|--:|")
        for log in [wide, *logs]:
            measure(browser, log, Path(folder) / "report.html")


if __name__ == "__main__":
    main()

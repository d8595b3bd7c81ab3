"""Scores `predict` on public runs of one job at many cluster sizes, beside plain replay of task times.

Run as `python3 -m bench.scale FOLDER...`, where each folder holds the logs of one job. docs/benchmarks.md says where
the public ones are.
"""

import argparse
import functools
import heapq
import json
import math
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

from workloads import longpole
from workloads.longpole import Json

# Each size was run many times. This many of its logs are predicted from.
LOGS_PER_SIZE = 3


@functools.cache
def task_times(log: Path) -> list[list[int]]:
    """For each stage, in the order of launch."""
    stages: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for line in log.read_text().splitlines():
        if line.startswith('{"Event":"SparkListenerTaskEnd"'):
            event = json.loads(line)
            launch, finish = event["Task Info"]["Launch Time"], event["Task Info"]["Finish Time"]
            stages[event["Stage ID"]].append((launch, finish - launch))
    return [[duration for _, duration in sorted(tasks)] for tasks in stages.values()]


def plain_replay(log: Path, slots_before: int, slots: int, duration_ms: int) -> float:
    """The recorded task times on another number of slots, one stage after another."""

    def length(count: int) -> int:
        total = 0
        for durations in task_times(log):
            free = [0] * count
            for duration in durations:
                heapq.heapreplace(free, free[0] + duration)
            total += max(free)
        return total

    return duration_ms - length(slots_before) + length(slots)


def sizes(folder: Path) -> dict[tuple[int, int], dict[int, list[Json]]]:
    """Runs by their input, then by executor count. Logged input sizes vary a little between repeats."""
    found: dict[tuple[int, int], dict[int, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for run in longpole.applications("inspect", folder):
        scans = [stage for stage in run["stages"] if stage["input_rows"]]
        if run["complete"] and scans:
            # Not a small table that is read first to be broadcast.
            first = next(scan for scan in scans if scan["input_bytes"] * 10 >= max(it["input_bytes"] for it in scans))
            data = first["tasks_planned"], round(math.log2(first["input_rows"]) * 8)
            found[data][run["usage"]["peak_executors"]].append(run)
    return found


def predict(log: str, executors: int) -> Json:
    command = [str(longpole.binary()), "predict", log, "--executors", str(executors), "--format", "json"]
    prediction: Json = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return prediction


def score(folder: Path) -> None:
    ours, plain, covered, widths = [], [], [], []
    for by_size in sizes(folder).values():
        pairs = [(a, b) for a in by_size for b in by_size if 2 <= max(a / b, b / a) <= 4]
        for before, after in pairs:
            real = statistics.median(run["duration_ms"] for run in by_size[after])
            for run in by_size[before][:LOGS_PER_SIZE]:
                found, cores = predict(run["source"], after), run["usage"]["peak_cores"]
                replayed = plain_replay(Path(run["source"]), cores, cores * after // before, run["duration_ms"])
                ours.append(abs(found["predicted_ms"] / real - 1))
                plain.append(abs(replayed / real - 1))
                covered.append(found["low_ms"] <= real <= found["high_ms"])
                widths.append((found["high_ms"] - found["low_ms"]) / found["predicted_ms"] / 2)
    cells = [statistics.median(plain), statistics.median(ours), statistics.mean(covered), statistics.median(widths)]
    print(f"| {folder.name} | {len(ours)} | {' | '.join(f'{cell:.0%}' for cell in cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.scale", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    folders = parser.parse_args().folders
    print("| Series | Predictions | Plain replay's error | longpole's error | In range | Range, either way |")
    print("|---|--:|--:|--:|--:|--:|")
    for folder in folders:
        score(folder)


if __name__ == "__main__":
    main()

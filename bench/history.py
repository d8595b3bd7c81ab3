"""Times `history` on a ledger of 100,000 runs: `python3 -m bench.history`.

The recorded suite is added by longpole itself, and its rows are then copied under other names and dates.
"""

import json
import os
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from workloads import longpole
from workloads.engine import REPOSITORY

SUITE = REPOSITORY / "fixtures" / "suite"
# A name, how many jobs have it, and the runs of each.
FLEET = [("minutely", 1, 40_000), ("daily", 1_000, 50), ("once", 10_000, 1)]
BEST = {
    "settings": [{"action": "set", "key": "spark.sql.shuffle.partitions", "value": "64"}],
    "rules": ["too-many-partitions"],
    "baseline_ms": 20_000,
    "best_ms": 10_000,
}
REPEATS = 11
QUERIES = [
    "history",
    "history --format json",
    "history --tag team-7",
    "history daily-500",
    "history daily-500_2024-01-02 --format json",
    "history minutely-0",
    "history show 50000",
    "history export daily-500 --format csv",
    "compare --job minutely-0",
    "history add tpch-q3-healthy-4.3.0.zstd --job minutely-0",
]


def run(home: Path, *arguments: str) -> float:
    """In milliseconds, with the start of the process."""
    started = time.perf_counter()
    environment = os.environ | {"LONGPOLE_HOME": str(home)}
    subprocess.run([longpole.binary(), *arguments], cwd=SUITE, env=environment, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - started) * 1000


def fill(home: Path) -> None:
    run(home, "history", "add", ".")
    with closing(sqlite3.connect(home / "ledger.sqlite")) as db, db:
        seeds = db.execute("SELECT latest, standing, shape FROM jobs").fetchall()
        planned: list[tuple[int, int, int]] = []
        for name, jobs, runs in FLEET:
            for number in range(jobs):
                seed, standing, shape = seeds[number % len(seeds)]
                insert = "INSERT INTO jobs (name, standing, shape) VALUES (?, ?, ?) RETURNING id"
                [(job,)] = db.execute(insert, (f"{name}-{number}", standing, shape))
                db.execute("INSERT INTO tags VALUES (?, ?)", (job, f"team-{number % 50}"))
                if name == "daily":
                    db.execute("INSERT INTO bests VALUES (?, ?)", (job, json.dumps(BEST)))
                planned += [((2 * at + 1) * 10**10 // runs + job, job, seed) for at in range(runs)]
        # In order of time, so that one job's runs lie all over the file, as they do in use.
        for offset_ms, job, seed in sorted(planned):
            [(copy,)] = db.execute(
                """INSERT INTO runs (job, pinned, application, attempt, started_ms, ended, succeeded, summary)
                SELECT :job, 1, 'app-' || :job, '', :started, ended, succeeded, summary FROM runs WHERE id = :seed
                RETURNING id""",
                {"job": job, "started": 1_700_000_000_000 + offset_ms, "seed": seed},
            )
            db.execute("INSERT INTO bodies SELECT ?, body FROM bodies WHERE run = ?", (copy, seed))
        db.execute(
            """UPDATE jobs SET (latest, latest_ms) =
            (SELECT id, started_ms FROM runs WHERE job = jobs.id ORDER BY started_ms DESC LIMIT 1)"""
        )


def measure(home: Path) -> None:
    print(f"The ledger takes {(home / 'ledger.sqlite').stat().st_size / 2**20:.0f} MiB.\n")
    print("| Command | Median, ms | Slowest, ms |\n|---|--:|--:|")
    for query, repeats in [*((query, REPEATS) for query in QUERIES), ("history export", 3)]:
        times = [run(home, *query.split()) for _ in range(repeats)]
        print(f"| `{query}` | {statistics.median(times):.0f} | {max(times):.0f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        fill(Path(home))
        measure(Path(home))


if __name__ == "__main__":
    main()

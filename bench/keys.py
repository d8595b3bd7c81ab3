"""Times `longpole keys` beside DuckDB's GROUP BY, and checks that their counts agree.

Run as `python3 -m bench.keys [CASE...]` on a quiet machine. The data is made once, and takes about 3 GB.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.run import LOGS, PEERS, install_peers, measure
from workloads import longpole
from workloads.engine import SPARK_4, Engine, workspace

DATA = LOGS / "keys"
TOP = 20
# Only the query is timed, not Python's start.
DUCKDB = """
import duckdb, json, sys, time
duckdb.execute("SET enable_progress_bar = false")
start = time.perf_counter()
rows = duckdb.execute(sys.argv[1]).fetchall()
print(json.dumps(rows) if sys.argv[2:] else time.perf_counter() - start)
"""
SPARK = """
import sys
from pyspark.sql import SparkSession
SparkSession.builder.getOrCreate().read.parquet(sys.argv[1]).write.parquet(sys.argv[2])
"""

RARE = "hash(i, 3) % 5000000"
# A fifth of the rows on 3 keys, a tenth on 50, and the rest on 5 million.
SKEWED = f"CASE hash(i, 1) % 10 WHEN 0 THEN hash(i, 2) % 50 WHEN 1 THEN i % 3 WHEN 2 THEN i % 3 ELSE {RARE} END"
LATE = f"CASE WHEN i >= 45000000 THEN hash(i, 2) % 50 ELSE {RARE} END"
FEW = "'city_' || hash(i) % 50"


def user(number: str) -> str:
    return f"'user_' || lpad(({number})::VARCHAR, 9, '0')"


@dataclass(frozen=True)
class Case:
    about: str
    file: str
    key: str
    by: str = "k"
    options: str = ""

    def path(self) -> Path:
        return DATA / self.file


CASES = {
    "many": Case("Parquet, 5 million strings", "many.parquet", user(SKEWED)),
    "many-spark": Case("the same, written by Spark", "many-spark", ""),
    "many-late": Case("the same, hot keys only in the last tenth", "late.parquet", user(LATE)),
    "few": Case("Parquet, 50 strings", "few.parquet", FEW),
    "few-numbers": Case("Parquet, 1,000 numbers", "few.parquet", FEW, by="v"),
    "few-pairs": Case("Parquet, 350 pairs", "few.parquet", FEW, by="k,w"),
    "csv-many": Case("CSV, 4 million strings", "many.csv", user(SKEWED)),
    "csv-few": Case("CSV, 50 strings", "few.csv", FEW),
    "csv-quoted": Case("the same, every field quoted", "quoted.csv", FEW, options="(FORCE_QUOTE *)"),
}


def duckdb(query: str, *more: str) -> list[str | Path]:
    return [PEERS / "bin" / "python", "-c", DUCKDB, query, *more]


def make(case: Case) -> None:
    if case.path().exists():
        return
    DATA.mkdir(parents=True, exist_ok=True)
    unfinished = DATA / f"unfinished-{case.file}"
    if case.key:
        rows = 10_000_000 if case.file.endswith(".csv") else 50_000_000
        columns = f"i AS id, {case.key} AS k, (hash(i, 4) % 1000)::BIGINT AS v, i % 7 AS w, 'some text' AS note"
        query = f"COPY (SELECT {columns} FROM range({rows}) t(i)) TO '{unfinished}' {case.options}"
        subprocess.run(duckdb(query), stdout=subprocess.DEVNULL, check=True)
    else:
        make(CASES["many"])
        with workspace() as root:
            (root / "job.py").write_text(SPARK)
            Engine(SPARK_4).submit(root, {}, ["job.py", str(CASES["many"].path()), str(unfinished)])
    unfinished.rename(case.path())


def compare(case: Case, runs: int) -> str:
    files = case.path() / "*.parquet" if case.path().is_dir() else case.path()
    query = f"SELECT {case.by}, count(*) AS n FROM '{files}' GROUP BY {case.by} ORDER BY n DESC LIMIT {TOP}"
    ours: list[str | Path] = [longpole.binary(), "keys", case.path(), "--by", case.by, "--top", str(TOP)]
    counts = [key["count"] for key in json.loads(subprocess.check_output([*ours, "--format", "json"]))["keys"]]
    if counts != [row[-1] for row in json.loads(subprocess.check_output(duckdb(query, "rows")))]:
        sys.exit(f"the counts differ on {case.path()}")
    us, them = measure(ours, runs), measure(duckdb(query), runs, times_itself=True)
    times = [f"{timing.seconds:.3f} s, {timing.megabytes:,.0f} MB" for timing in (us, them)]
    return f"| {case.about} | {' | '.join(times)} | {them.seconds / us.seconds:.1f}x |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--runs", type=int, default=5, help="0 only makes the data")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    cases = [CASES[name] for name in arguments.cases or CASES]
    if not (PEERS / "bin" / "python").exists():
        install_peers()
    for case in cases:
        make(case)
    if arguments.runs:
        print("| Data | longpole | DuckDB | Faster by |\n|---|--:|--:|--:|")
        for case in cases:
            print(compare(case, arguments.runs), flush=True)


if __name__ == "__main__":
    main()

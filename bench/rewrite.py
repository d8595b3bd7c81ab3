"""Runs the suite's skewed jobs before and after `longpole rewrite`, which is given the hot key and no schema.

Run as `python3 -m bench.rewrite [NAME-GLOB...]` on a quiet machine. Each job runs once in each form, as an application
of its own, with the data and settings of its case.
"""

import argparse
import json
import subprocess
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from types import SimpleNamespace
from typing import cast

from workloads import data, longpole
from workloads.__main__ import select
from workloads.case import Case
from workloads.context import Context
from workloads.engine import Engine, event_log, logging_conf, workspace

JOB = """
import sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
for table in sys.argv[2:]:
    spark.read.parquet(f"data/{table}").createTempView(table)
spark.sql(open(sys.argv[1]).read()).write.format("noop").mode("overwrite").save()
spark.stop()
"""


@dataclass(frozen=True)
class Job:
    case: str
    hot: str
    sql: str = ""  # for a case that is written with DataFrames, or a variant of one
    variant: str = ""


JOBS = [
    Job("join-skew-no-aqe", "orders.customer_id=1017"),
    Job("join-skew-under-threshold", "orders.customer_id=1017"),
    Job("join-skew-null-keys", "visits.customer_id=NULL"),
    Job(
        "join-skew-aggregate-above",
        "orders.customer_id=1017",
        "SELECT customer_id, max(levenshtein(ship_to, address)) AS distance"
        " FROM orders JOIN customers USING (customer_id) GROUP BY customer_id",
    ),
    Job("join-skew-right-side", "orders.customer_id=1017"),
    Job("group-skew-window", "payments.account_id=7"),
    Job(
        "group-skew-window",
        "payments.account_id=7",
        "SELECT store_id, avg(cents - usual) AS excess, max(spread) AS spread FROM (SELECT store_id, cents,"
        " avg(cents) OVER (PARTITION BY account_id) AS usual, stddev(cents) OVER (PARTITION BY account_id) AS spread"
        " FROM payments) GROUP BY store_id",
        variant=", over the whole partition",
    ),
    Job(
        "group-skew-collect-list",
        "payments.account_id=7",
        "SELECT account_id, sha2(to_json(array_sort(collect_list(struct(paid_at, cents)))), 256) AS digest"
        " FROM payments GROUP BY account_id",
    ),
]


def own_sql(case: Case) -> str:
    """The query that a case's slow variant runs."""
    queries: list[str] = []

    def record(query: str) -> SimpleNamespace:
        queries.append(query)
        return SimpleNamespace(collect=list)

    program = case.runs["slow"].program
    assert callable(program)
    program(cast(Context, SimpleNamespace(sql=record)))
    return queries[0]


def measure(case: Case, sql: str) -> tuple[int, float]:
    """The rows that the slowest task read, and the application's seconds."""
    engine, run = Engine(case.spark[0]), case.runs["slow"]
    data.prepare(engine, run.tables, 1.0)
    with workspace() as root:
        for table in run.tables:
            (root / "data" / table.name).symlink_to(data.location(table, 1.0))
        (root / "job.py").write_text(JOB)
        (root / "query.sql").write_text(sql)
        engine.submit(
            root, {**run.conf, **logging_conf(root)}, ["job.py", "query.sql", *(it.name for it in run.tables)]
        )
        events = [json.loads(line) for line in event_log(root).read_text().splitlines()]
        (application,) = longpole.applications("inspect", event_log(root))
    tasks = [event["Task Metrics"] for event in events if "Task Metrics" in event]
    slowest = max(tasks, key=lambda task: int(task["Executor Run Time"]))
    rows = slowest["Input Metrics"]["Records Read"] + slowest["Shuffle Read Metrics"]["Total Records Read"]
    return rows, application["duration_ms"] / 1000


def row(job: Job) -> str:
    case = next(case for case, _ in select([job.case]))
    job = replace(job, sql=job.sql or own_sql(case))
    command = [str(longpole.binary()), "rewrite", "-", "--format", "json", "--hot", job.hot]
    report = json.loads(subprocess.run(command, input=job.sql, capture_output=True, text=True, check=True).stdout)
    lead = f"| {job.case}{job.variant} | {case.spark[0]} |"
    if not report["changed"]:
        return f"{lead} none: {report['notes'][0]['reason']} | | |"
    (rows, seconds), (new_rows, new_seconds) = measure(case, job.sql), measure(case, report["sql"])
    remedies = ", ".join(note["rewrite"] for note in report["notes"] if note["rewrite"])
    fall = f"{rows:,} to {new_rows:,} ({rows / new_rows:.1f}x)"
    return f"{lead} {remedies} | {fall} | {seconds:.1f} s to {new_seconds:.1f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.rewrite", description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME-GLOB", help="default: every job")
    names = parser.parse_args().names
    print("| Job | Spark | Rewrite | Rows into the slowest task | Application |\n|---|---|---|--:|--:|")
    for job in JOBS:
        if any(fnmatch(job.case, name) for name in names):
            print(row(job), flush=True)


if __name__ == "__main__":
    main()

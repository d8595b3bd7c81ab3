"""Rewrites queries with the binary, and has one Spark process run both forms of each."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rewrite import tables
from workloads import longpole
from workloads.engine import REPOSITORY, Engine, workspace

JOB = str(Path(__file__).with_name("job.py"))
WRITTEN = REPOSITORY / "crates/longpole/tests/rewrite"
# For many queries on a few rows, planning and start-up are all the cost.
QUICK = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.shuffle.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.buffer.pageSize": "64k",
}


@dataclass
class Rewritten:
    original: str
    options: list
    sql: str
    remedies: set

    def __str__(self):
        return f"{self.options}\n{self.original}\n-- became\n{self.sql}"


def rewrite_all(cases, version):
    """Each case is a query and its options, in which `schema.sql` declares the tables."""
    with workspace() as root:
        (root / "schema.sql").write_text(";\n".join(map(tables.definition, tables.available(version))))
        shutil.copy(WRITTEN / "pair.json", root)
        found = []
        for query, options in cases:
            command = [longpole.binary(), "rewrite", "-", "--format", "json", *options]
            done = subprocess.run(command, input=query, cwd=root, capture_output=True, text=True)
            assert done.returncode == 0, f"{options}\n{query}\n{done.stderr}"
            report = json.loads(done.stdout)
            found.append(
                Rewritten(query, options, report["sql"], {note["rewrite"] for note in report["notes"]} - {None})
            )
        return found


def run(version, rewritten, plan_setup=(), plans=(), writes=()):
    request = {
        "setup": tables.setup(version),
        "pairs": [(case.original, case.sql) for case in rewritten],
        "plan_setup": plan_setup,
        "plans": plans,
        "writes": writes,
    }
    with workspace() as root:
        (root / "request.json").write_text(json.dumps(request))
        Engine(version).submit(root, QUICK, [JOB, "request.json", "answer.json"])
        return json.loads((root / "answer.json").read_text())

"""A job with four faults, made faster by following only what longpole says. docs/worked-example.md walks through it.

Run as `python3 -m workloads.worked_example` on a quiet machine.
"""

import shlex
import subprocess
import sys
from pathlib import Path

from workloads import data, longpole
from workloads.business import CUSTOMER_COUNT, orders
from workloads.engine import REPOSITORY, SPARK_4, Engine, workspace
from workloads.tables import Table, key, mostly, number, text

JOB = REPOSITORY / "examples" / "address_audit.py"
TABLES = (
    orders(2_400_000, mostly("1017", 85, key(CUSTOMER_COUNT * 4, 3))),
    Table("accounts", CUSTOMER_COUNT * 4, ("id AS customer_id", f"{text(40, 1)} AS address")),
    Table("days", 90, ("date_add(DATE'2026-01-01', int(id)) AS order_date", f"{number(13, 2)} AS campaign"), files=1),
    Table("depots", 40, ("id AS depot_id", f"{number(4, 3)} AS region"), files=1),
    Table("bands", 50, ("id AS band_id", "id DIV 10 AS band"), files=1),
)
FAULTS = {
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.adaptive.enabled": "false",
    "spark.driver.memory": "512m",
    "spark.sql.shuffle.partitions": "2000",
}
FINGERPRINT = """
import hashlib, sys, pyarrow.parquet
rows = sorted(map(repr, pyarrow.parquet.read_table(sys.argv[1]).to_pylist()))
print(len(rows), "rows,", hashlib.sha256("".join(rows).encode()).hexdigest()[:16])
"""


def main() -> int:
    engine = Engine(SPARK_4)
    data.prepare(engine, TABLES, 1.0)
    with workspace() as root:
        for table in TABLES:
            (root / "data" / table.name).symlink_to(data.location(table, 1.0))
        command = ["--", *engine.command(root, FAULTS, [str(JOB), str(root / "data")])]

        def follow(*arguments: str) -> str:
            """Runs longpole, and gives a fingerprint of what the job then wrote."""
            print(f"\n$ longpole {shlex.join(arguments)} -- spark-submit … {JOB.name}", flush=True)
            environment = engine.environment() | {"LONGPOLE_HOME": str(root / "ledger")}
            call: list[str | Path] = [longpole.binary(), *arguments, *command]
            said = subprocess.run(call, cwd=root, env=environment, stderr=subprocess.PIPE, text=True, check=True).stderr
            print(*(line for line in said.splitlines() if line.startswith("longpole:")), sep="\n")
            output = root / "data" / "audit"
            return subprocess.check_output([engine.folder / "bin" / "python", "-c", FINGERPRINT, output], text=True)

        before = follow("run")
        follow("tune", "--yes", "--runs", "8", "--max-memory", "3g")
        after = follow("run", "--apply")
    print(f"\nOutput before: {before}Output after:  {after}", end="")
    return 0 if before == after else 1


if __name__ == "__main__":
    sys.exit(main())

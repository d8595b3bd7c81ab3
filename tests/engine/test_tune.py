"""`tune` and `run` around real Spark."""

import json
import os
import subprocess
import unittest
from pathlib import Path

from workloads import longpole
from workloads.engine import SPARK_3, SPARK_4, Engine, workspace

EVERYTHING = os.environ.get("LONGPOLE_ALL_ENGINE_TESTS") == "1"
JOB = str(Path(__file__).with_name("tuned_job.py"))
CONF = {"spark.sql.shuffle.partitions": "1500", "spark.sql.adaptive.enabled": "false"}


class Tuning(unittest.TestCase):
    def setUp(self):
        self.root = self.enterContext(workspace())

    def longpole(self, version, options, command):
        environment = Engine(version).environment() | {"LONGPOLE_HOME": str(self.root / "Application Support")}
        arguments = [longpole.binary(), *options, "--", *command]
        return subprocess.run(arguments, cwd=self.root, env=environment, capture_output=True, text=True)

    def job(self, version, *arguments):
        return Engine(version).command(self.root, CONF, [JOB, str(self.root / "out"), *arguments])

    def tune(self, version, command, status=0):
        done = self.longpole(version, ["tune", "--yes", "--runs", "2", "--format", "json"], command)
        self.assertEqual(done.returncode, status, done.stderr + done.stdout)
        return json.loads(done.stdout)

    def test_a_better_setting_is_found_and_then_applied(self):
        command = self.job(SPARK_4, "overwrite")
        tuning = self.tune(SPARK_4, command)
        self.assertEqual([trial["measured"]["output_rows"] for trial in tuning["trials"]], [1, 1])
        self.assertEqual(tuning["trials"][1]["rule"], "too-many-partitions")
        applied = self.longpole(SPARK_4, ["run", "--apply"], command)
        self.assertEqual(applied.returncode, 0)
        self.assertRegex(applied.stderr, r"longpole: store-totals\S* ran ")
        self.assertEqual("longpole: using spark.sql" in applied.stderr, bool(tuning["best_conf"]))

    def test_an_append_is_not_repeated(self):
        tuning = self.tune(SPARK_3, self.job(SPARK_3, "append"), status=2)
        self.assertEqual((tuning["runs"], len(list((self.root / "out").glob("part-*")))), (1, 1))
        self.assertIn("appends", tuning["ending"])

    @unittest.skipUnless(EVERYTHING, "scripts/test-engines --all runs it")
    def test_an_overrun_is_stopped_before_it_writes(self):
        tuning = self.tune(SPARK_4, self.job(SPARK_4, "overwrite", "hang"))
        self.assertEqual((tuning["trials"][1]["outcome"], tuning["best_conf"]), ("stopped", {}))
        self.assertEqual(subprocess.run(["pgrep", "-f", str(self.root)], capture_output=True).stdout, b"")
        self.assertTrue((self.root / "out/_SUCCESS").exists())

    @unittest.skipUnless(EVERYTHING, "scripts/test-engines --all runs it")
    def test_spark_sql(self):
        query = "SELECT max(n) FROM (SELECT count(*) AS n FROM range(50000) GROUP BY id % 5000)"
        command = Engine(SPARK_3).command(self.root, CONF, ["-e", query])
        tuning = self.tune(SPARK_3, [command[0].replace("spark-submit", "spark-sql"), *command[1:]])
        self.assertEqual((tuning["runs"], tuning["trials"][1]["rule"]), (2, "too-many-partitions"))

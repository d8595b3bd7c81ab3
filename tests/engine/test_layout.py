"""`files` and `compact` on real Spark. What they wrote is read back without Spark."""

import gzip
import json
import os
import signal
import subprocess
import time
import unittest
from pathlib import Path

from workloads import longpole
from workloads.engine import VERSIONS, Engine, workspace

EVERYTHING = os.environ.get("LONGPOLE_ALL_ENGINE_TESTS") == "1"
FOLDERS = [
    "month=01/city=北京",
    "month=1/city=a%2Fb c",
    "month=02/city=__HIVE_DEFAULT_PARTITION__",
    "month=2/city=[x]+y:z",
]

WRITE_PARQUET = """
import datetime, decimal, pathlib, sys
import pyarrow as pa, pyarrow.parquet as pq
for at, folder in enumerate(sys.argv[2:]):
    folder = pathlib.Path(sys.argv[1], folder)
    folder.mkdir(parents=True)
    for file in range(12):
        ids = range((at * 12 + file) * 500, (at * 12 + file + 1) * 500)
        columns = {
            "id": pa.array(ids),
            "a.b c": [None if n % 7 == 0 else f"{n * 2654435761:x}" * 3 for n in ids],
            "at": pa.array([n * 1000003 for n in ids], pa.timestamp("us", "UTC")),
            "born": [datetime.date(1500, 1, 1)] * 500,
            "tags": pa.array([[("k", n)] for n in ids], pa.map_(pa.string(), pa.int64())),
        }
        if (at, file) == (2, 5):
            columns["added"] = [decimal.Decimal("1.50")] * 500
        pq.write_table(pa.table(columns), folder / f"{file:02}.zstd.parquet", compression="zstd")
(folder / "empty.parquet").touch()
"""
READ_COLUMNAR = """
import json, pathlib, sys
import pyarrow.orc, pyarrow.parquet
root, found = pathlib.Path(sys.argv[1]), {}
for file in sorted(root.rglob("[!._]*.*")):
    if file.stat().st_size:
        reader = pyarrow.orc.ORCFile if file.suffix == ".orc" else pyarrow.parquet.ParquetFile
        rows = [{key: it for key, it in row.items() if it is not None} for row in reader(file).read().to_pylist()]
        found.setdefault(str(file.parent.relative_to(root)), []).extend(rows)
print(json.dumps(found, default=str))
"""


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!._]*") if path.is_file()}


def on_spark(sampled=None):
    """Runs a test on every Spark in the whole suite, and otherwise on `sampled` or not at all."""

    def decorate(test):
        @unittest.skipUnless(EVERYTHING or sampled, "scripts/test-engines --all runs it")
        def run(self):
            for version in VERSIONS if EVERYTHING else [sampled]:
                with self.subTest(spark=version), workspace() as self.root:
                    self.engine = Engine(version)
                    test(self, self.root / "data", self.root / "new")

        return run

    return decorate


class Layout(unittest.TestCase):
    def python(self, code, *arguments):
        return subprocess.run([self.engine.folder / "bin/python", "-c", code, *arguments], check=True, stdout=-1).stdout

    def start(self, source, target, *options):
        spark = ["--master", "local[2]", "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=4"]
        spark += ["--conf", "spark.sql.parquet.datetimeRebaseModeInRead=CORRECTED"]
        command = [longpole.binary(), "compact", source, "--into", target, "--format", "json", *options, "--", *spark]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        return subprocess.Popen(command, env=self.engine.environment(), cwd=self.root, **pipes)

    def compact(self, source, target, *options, status=0):
        before = files_of(source)
        with self.start(source, target, *options) as process:
            answer, complaint = process.communicate()
        self.assertEqual(process.returncode, status, complaint)
        self.assertEqual(files_of(source), before)
        self.assertEqual((target / "_SUCCESS").exists(), status == 0)
        return complaint if status else json.loads(answer)

    def assert_same_rows(self, source, target):
        before, after = (json.loads(self.python(READ_COLUMNAR, folder)) for folder in (source, target))
        self.assertEqual(*({folder: len(rows) for folder, rows in side.items()} for side in (before, after)))
        for folder, rows in before.items():
            for row, copied in zip(rows, after[folder], strict=True):
                self.assertEqual(row, copied)

    @on_spark(VERSIONS[0])
    def test_parquet_keeps_its_columns_folders_and_order(self, source, target):
        source /= "a[1] 表"
        self.python(WRITE_PARQUET, source, *FOLDERS)
        done = self.compact(source, target, "--target-size", "128k")
        self.assertEqual((done["rows"], done["files_before"], done["footers_checked"]), (24_000, 49, True))
        self.assertLessEqual(done["files"], 12)
        self.assertTrue(all(path.name.endswith(".zstd.parquet") for path in files_of(target)))
        self.assert_same_rows(source, target)

    @on_spark(VERSIONS[1])
    def test_csv_keeps_its_bytes_under_each_header(self, source, target):
        (source / "d=01").mkdir()
        old = [b"007,\xe9\r\n", b'1,"two\r\nlines"\r\n', b"id,name\r\n", b""]
        for at, lines in enumerate(old):
            (source / f"d=01/{at}.csv").write_bytes(b"\xef\xbb\xbfid,name\r\n" + lines)
        (source / "d=01/9.csv").write_bytes(b"id,name,age\n2,b,30")
        self.assertEqual(self.compact(source, target, "--header", "true")["files"], 2)
        expected = [b"id,name\r\n" + b"".join(old), b"id,name,age\n2,b,30\n"]
        self.assertEqual(files_of(target), {Path(f"d=01/part-0000{n}.csv"): expected[n] for n in (0, 1)})

    @on_spark(VERSIONS[1])
    def test_one_gzip_file_is_cut(self, source, target):
        lines = [json.dumps({"id": os.urandom(20).hex()}).encode() for _ in range(9000)]
        (source / "all.json.gz").write_bytes(gzip.compress(b"\n".join(lines)))
        self.assertGreater(self.compact(source, target, "--target-size", "32k")["files"], 4)
        copied = b"".join(gzip.decompress(content) for _, content in sorted(files_of(target).items()))
        self.assertTrue(copied.splitlines() == lines)

    @on_spark()
    def test_what_cannot_be_joined_is_refused_before_any_write(self, source, target):
        (source / "a.json").write_text('{\n  "id": 1\n}\n')
        self.assertIn("one record on each line", self.compact(source, target, status=2))
        (source / "a.json").unlink()
        (source / "a.csv").write_text("\nid\n1\n")
        self.assertIn("not a whole header", self.compact(source, target, "--header", "true", status=2))
        (source / "a.csv").unlink()
        write = "import sys, pyarrow as a, pyarrow.parquet as q\nfor v in 1, 'x': q.write_table(a.table({'k': [v]}), f'{sys.argv[1]}/{v}.parquet')"  # noqa: E501
        self.python(write, source)
        self.assertIn("different types", self.compact(source, target, status=2))
        self.assertFalse(target.exists())

    @on_spark()
    def test_what_spark_would_lose_in_reading_is_refused(self, source, target):
        write = "import sys, pyarrow as a, pyarrow.orc as o; o.write_table(a.table({%s}), sys.argv[1])"
        self.python(write % "'at': a.array([1], a.timestamp('ns'))", source / "a.orc")
        self.assertIn("--drop-nanoseconds", self.compact(source, target, status=2))
        self.python(write % "'_col0': [1]", source / "b.orc")
        self.assertIn("by position", self.compact(source, target, "--drop-nanoseconds", status=2))

    @on_spark()
    def test_an_interrupted_output_says_so(self, source, target):
        self.python(WRITE_PARQUET, source, *FOLDERS)
        with self.start(source, target) as process:
            while not (target / "_unfinished").exists():
                self.assertIsNone(process.poll())
                time.sleep(0.01)
            os.killpg(process.pid, signal.SIGKILL)
        self.assertEqual(sorted(path.name for path in target.glob("[!.]*")), ["UNFINISHED", "_unfinished"])
        self.assertIn("did not finish", self.compact(target, self.root / "other", status=2))

    @on_spark(VERSIONS[0])
    def test_files_counts_tasks_as_spark_does(self, source, target):
        self.engine.submit(self.root, {}, [str(Path(__file__).with_name("layout_job.py")), str(source)])
        for table, most, open_cost, tasks in json.loads((source / "tasks.json").read_text()):
            reader = ["--cores", "2", "--max-partition-bytes", str(most), "--open-cost", str(open_cost)]
            audit = subprocess.check_output([longpole.binary(), "files", source / table, "--format=json", *reader])
            self.assertEqual(json.loads(audit)["tasks"], tasks, (table, most, open_cost))
        self.assertIn("bucketed", self.compact(source / "bucketed", target, status=2))
        if EVERYTHING:
            self.assertEqual(self.compact(source / "orc", target)["files"], 2)
            self.assert_same_rows(source / "orc", target)

"""`longpole rewrite` on real Spark: the same results, hints that are honoured, salts that spread, and `--verify`."""

import json
import os
import re
import subprocess
import unittest
from collections import Counter

from rewrite import differential, spread, tables
from rewrite.generate import Generator

from workloads import longpole
from workloads.engine import REPOSITORY, VERSIONS, Engine, workspace

EVERYTHING = os.environ.get("LONGPOLE_ALL_ENGINE_TESTS") == "1"
SEEDS = range(760 if EVERYTHING else 40)
REMEDIES = {"broadcast", "null-keys", "distinct-keys", "hot-keys-apart", "salt", "two-phase", "window-to-join"}


def written_cases():
    """The single queries among the cases that `cargo test` holds the text of."""
    for path in sorted(differential.WRITTEN.glob("cases/*.sql")):
        for options, query in re.findall(r"-- options:(.*?)\n(.*?)-- becomes:", path.read_text(), re.DOTALL):
            if ";" not in query:
                yield query, options.split()


class Differential:
    """One Spark process runs everything that the tests of one version look at."""

    maxDiff = None

    @classmethod
    def setUpClass(cls):
        def changed(cases):
            return [case for case in differential.rewrite_all(cases, cls.version) if case.remedies]

        cls.generated = changed([Generator(seed, cls.version).case() for seed in SEEDS])
        cls.written = changed(list(written_cases())[:: 1 if EVERYTHING else 3])
        cls.skewed = differential.rewrite_all([(it.query, it.options.split()) for it in spread.CASES], cls.version)
        plans = [spread.CASES[0].query, *(case.sql for case in cls.skewed)]
        writes = [
            it.sql for it in differential.rewrite_all([(it, spread.HOT.split()) for it in spread.WRITES], cls.version)
        ]
        cls.answer = differential.run(cls.version, cls.generated + cls.written, spread.SETUP, plans, writes)

    def test_generated_queries_keep_their_results(self):
        # A few random queries are ambiguous or compare clashing collations, and Spark rejects them as they are.
        valid = [it for it in zip(self.generated, self.answer["results"], strict=False) if "error" not in it[1][0]]
        for case, (before, after) in valid:
            with self.subTest(str(case)):
                self.assertEqual(before, after)
        self.assertGreaterEqual(len(valid), 500 if EVERYTHING else 0.6 * len(SEEDS))
        self.assertGreater(sum(bool(before["rows"]) for _, (before, _) in valid), 0.8 * len(valid))
        used = Counter(remedy for case, _ in valid for remedy in case.remedies)
        self.assertLessEqual(REMEDIES if EVERYTHING else {"hot-keys-apart", "salt"}, set(used))
        print(f"Spark {self.version}: {len(valid)} of {len(SEEDS)} queries rewritten and compared: {dict(used)}")

    def test_the_written_cases_keep_their_results(self):
        self.assertTrue(self.written)
        for case, (before, after) in zip(self.written, self.answer["results"][len(self.generated) :], strict=True):
            with self.subTest(str(case)):
                self.assertNotIn("error", before)
                self.assertEqual(before, after)

    def test_hints_are_honoured_and_hot_rows_are_spread(self):
        unfixed, *fixed = self.answer["plans"]
        self.assertGreaterEqual(unfixed["fullest"], spread.HOT_ROWS)
        for expected, case, found in zip(spread.CASES, self.skewed, fixed, strict=True):
            with self.subTest(str(case)):
                self.assertEqual(case.remedies, {expected.remedy})
                self.assertEqual(found["plan"].count("BroadcastHashJoin"), expected.broadcasts, found["plan"])
                self.assertNotIn("CartesianProduct", found["plan"])
                self.assertLessEqual(5 * found["fullest"], spread.HOT_ROWS)

    def test_a_rebalance_is_the_only_shuffle_before_a_write(self):
        self.assertEqual(len(self.answer["writes"]), len(spread.WRITES))
        for plan in self.answer["writes"]:
            self.assertEqual(
                re.findall(r"Exchange hashpartitioning\(.*?\), (\w+)", plan), ["REBALANCE_PARTITIONS_BY_COL"], plan
            )

    def test_every_function_of_this_spark_is_known_to_be_built_in(self):
        lists = (REPOSITORY / "crates/longpole-sql/data").glob("*.txt")
        known = {name for path in lists for name in path.read_text().split()}
        self.assertEqual({name for name in self.answer["functions"] if name.isidentifier()} - known, set())


class Spark4(Differential, unittest.TestCase):
    version = VERSIONS[0]


class Spark3(Differential, unittest.TestCase):
    version = VERSIONS[1]


def verify(version, files, options):
    """The finished command, and what it left in Spark's warehouse."""
    engine = Engine(version)
    with workspace() as root:
        for name, statements in files.items():
            (root / name).write_text(";\n".join(statements))
        spark_submit, *spark_options = engine.command(root, differential.QUICK, [])
        command = [longpole.binary(), "rewrite", "q.sql", "--verify", "--spark-submit", spark_submit, *options]
        done = subprocess.run(
            [*command, "--", *spark_options], cwd=root, env=engine.environment(), capture_output=True, text=True
        )
        return done, list((root / "warehouse").glob("*"))


class Verify(unittest.TestCase):
    NESTED = "SELECT map({}) AS m, array(named_struct('x', {}, 'b', X'00')) AS a, 'n' AS m"
    # Each is a statement, its other form, and the verdict on the two.
    PAIRS = [
        ("SELECT 0.1D + 0.2D AS x, double('NaN') AS y", "SELECT 0.3D AS x, double('NaN') AS y", "same"),
        (NESTED.format("1, 2, 3, 4", "0.1D + 0.2D"), NESTED.format("3, 4, 1, 2", "0.3D"), "same"),
        (NESTED.format("1, 2", "0.3D"), NESTED.format("1, 2", "0.3001D"), "different"),
        ("SELECT * FROM VALUES 1, 1, 2 t(x)", "SELECT * FROM VALUES 1, 2, 2 t(x)", "different"),
        ("SELECT string(NULL) AS x", "SELECT 'null' AS x", "different"),
        ("SELECT 1 AS x", "SELECT 1L AS x", "different"),
        ("SELECT 1 AS x", "SELECT 1 AS y", "different"),
        ("SELECT 1 AS x", "SELECT absent", "different"),
        ("SELECT rand() AS x", "SELECT rand() + 0 AS x", "unverifiable"),
        ("SELECT id FROM range(9) LIMIT 1", "SELECT id FROM range(5, 9) LIMIT 1", "unverifiable"),
        (
            "CREATE TABLE made USING parquet AS SELECT 2 AS x",
            "CREATE TABLE made USING parquet AS SELECT 1 + 1 AS x",
            "same",
        ),
        ("CREATE TABLE declared (x INT) USING parquet", None, "not-run"),
        ("SELECT ${unset}", None, "failed"),
        ("SELECT ${given} AS x", None, "unchanged"),
    ]

    def test_each_verdict_is_reached_and_nothing_is_written(self):
        for version in VERSIONS if EVERYTHING else VERSIONS[:1]:
            files = {"q.sql": [old for old, _, _ in self.PAIRS], "own.sql": [new or old for old, new, _ in self.PAIRS]}
            done, written = verify(version, files, ["--against", "own.sql", "--define", "given=7", "--format", "json"])
            self.assertEqual(done.returncode, 1, done.stderr)
            report = json.loads(done.stdout)
            verdicts = [check["verdict"] for check in report["checks"]]
            self.assertEqual(verdicts, [verdict for _, _, verdict in self.PAIRS], report["checks"])
            self.assertEqual((report["changed"], written), (False, []))

    def test_a_rewritten_write_is_verified_by_its_source(self):
        for version in VERSIONS if EVERYTHING else VERSIONS[1:]:
            views = [it for it in tables.setup(version) if re.match("CREATE TEMPORARY VIEW (orders|customers)", it)]
            write = (
                "INSERT OVERWRITE DIRECTORY 'warehouse/out' USING parquet SELECT * FROM orders JOIN customers USING (k)"
            )
            done, written = verify(version, {"q.sql": [*views, write]}, ["--hot", "orders.k=1"])
            self.assertEqual((done.returncode, written), (0, []), done.stderr)
            self.assertIn("UNION ALL", done.stdout)
            self.assertRegex(
                done.stderr, r"q.sql:3: verify: The same schema and the same \d+ rows. Original .*, rewritten"
            )

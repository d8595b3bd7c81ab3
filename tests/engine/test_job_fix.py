"""The DataFrame code that `rewrite --log` emits gives the plain call's rows, on real Spark.

A recorded skewed run supplies the timings, and its plan is edited into each kind of join.
"""

import itertools
import json
import os
import random
import re
import subprocess
import unittest
from pathlib import Path

from workloads import longpole
from workloads.engine import REPOSITORY, VERSIONS, Engine, workspace

EVERYTHING = os.environ.get("LONGPOLE_ALL_ENGINE_TESTS") == "1"
CONF = {
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.codegen.wholeStage": "false",
}
PLANNED = {"inner": "Inner", "left": "LeftOuter", "left_semi": "LeftSemi", "left_anti": "LeftAnti"}
HOT = {
    "bigint": ["1017", "NULL"],
    "double": ["-0.0D", "'NaN'"],
    "string": ["'1017'", "'01017'"],
    "text": ["'a_1'", "'北\\'京\"'", "NULL"],
}
TYPES = [(kind, kind) for kind in HOT] + [("string", "bigint"), ("bigint", "string"), ("bigint", "double")]


def recorded(name):
    (log,) = (REPOSITORY / "fixtures/suite").glob(f"{name}*")
    return subprocess.check_output(["zstd", "-dc", log], text=True)


def emit(log, *options):
    done = subprocess.run(
        [longpole.binary(), "rewrite", "--log", "-", *options], input=log, capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout, done.stderr
    return done.stdout


def planned_keys(version, types, other_key, on):
    """As Spark prints them, with its casts."""
    common = "double" if "double" in types or version.startswith("3") else "bigint"
    keys = zip(["customer_id#1L", f"{other_key}#5L"], types, strict=True)
    keys = [key if types[0] == types[1] or kind == common else f"cast({key} as {common})" for key, kind in keys]
    return [f"[coalesce({key}, 0), isnull({key})]" if on == "null-safe" else f"[{key}]" for key in keys]


def key_options(variant, kind):
    given = [f"--hot=orders.customer_id={value}" for value in HOT[kind]]
    return {"given": given, "sampled": ["--sample=1"], "cheapest": []}[variant]


def join_cases(version, language):
    logs = {True: recorded("join-skew-no-aqe-slow-4"), False: recorded("join-skew-right-side-slow")}
    sides = [(how, True) for how in PLANNED] + [("inner", False), ("right", False)]
    ways = ["name", "equal", "null-safe", "and more"]
    grid = list(itertools.product(sides, TYPES, ways, ["given", "sampled", "cheapest"]))
    random.Random(version).shuffle(grid)
    for (how, heavy_is_left), types, on, variant in grid:
        other_key = "customer_id" if on == "name" else "id"
        keys = planned_keys(version, types, other_key, on)[:: 1 if heavy_is_left else -1]
        plan = f"SortMergeJoin {keys[0]}, {keys[1]}, {PLANNED.get(how, 'RightOuter')}"
        log, edits = re.subn(r'(?<=")SortMergeJoin(\(skew=true\))? \[[^"]*', plan, logs[heavy_is_left])
        assert edits
        code = emit(log, "--language", language, *key_options(variant, types[0]))
        yield {
            "code": code,
            "how": how,
            "heavy_is_left": heavy_is_left,
            "types": types,
            "on": on,
            "other_key": other_key,
        }


def group_cases(language):
    log = re.sub(r"\baccount_id\b", "customer_id", recorded("group-skew-window-slow"))
    frame = "specifiedwindowframe(RowFrame, unboundedpreceding$(), unboundedfollowing$())"
    window = f"Window [sum(amount#2) windowspecdefinition(customer_id#1L, {frame}) AS total#9], [customer_id#1L]"
    unordered = re.sub(r'(?<=")Window \[[^"]*', window, log)
    for kind, variant in itertools.product(["text", "double"], ["given", "sampled"]):
        code = emit(unordered, "--language", language, *key_options(variant, kind))
        yield {"code": code, "types": [kind, kind], "other_key": "id"}
    repartitioned = log.replace('"nodeName":"Window"', '"nodeName":"Project"')
    yield {"code": emit(repartitioned, "--language", language), "types": ["text", "text"], "other_key": "id"}


SCALA_CHECK = """
object Case{number} {{
{code}
  def differs: Boolean = {{
    val spark = org.apache.spark.sql.SparkSession.active
    val heavy = spark.read.parquet("{root}/data/amount_customer_id_{types[0]}").alias("o")
    val other = spark.read.parquet("{root}/data/region_{other_key}_{types[1]}").alias("c")
    val (own, theirs) = (heavy("customer_id"), other("{other_key}"))
    def outcome(data: DataFrame) = (data.dtypes.toSeq, data.collect().map(_.toString).sorted.toSeq)
    outcome({plain}) != outcome({fixed})
  }}
}}
println("case {number} differs: " + Case{number}.differs)
"""


def scala_check(number, case, root):
    if "windowWithoutSkew" in case["code"]:
        plain = (
            'heavy.withColumn("total", F.sum("amount").over(org.apache.spark.sql.expressions.Window.partitionBy(own)))'
        )
        fixed = 'SkewFix.windowWithoutSkew(heavy, F.sum("amount").as("total"))'
    elif "repartitionWithoutSkew" in case["code"]:
        plain, fixed = "heavy.repartition(own)", "SkewFix.repartitionWithoutSkew(heavy)"
    else:
        ways = {"name": 'Seq("customer_id")', "equal": "own === theirs", "null-safe": "own <=> theirs"}
        on = ways.get(case["on"], 'own === theirs && heavy("amount") > other("region")')
        left, right = ("heavy", "other") if case["heavy_is_left"] else ("other", "heavy")
        rest = f'{right}, {on}, "{case["how"]}")'
        plain, fixed = f"{left}.join({rest}", f"SkewFix.joinWithoutSkew({left}, {rest}"
    return SCALA_CHECK.format(number=number, root=root, plain=plain, fixed=fixed, **case)


class JobFix(unittest.TestCase):
    def check_python(self, engine, root):
        cases = [
            *itertools.islice(join_cases(engine.version, "python"), 504 if EVERYTHING else 18),
            *group_cases("python"),
        ]
        (root / "cases.json").write_text(json.dumps(cases))
        (root / "sampled.py").write_text(emit(recorded("join-skew-no-aqe-slow-4"), "--language=python", "--sample=0.1"))
        engine.submit(root, CONF, [str(Path(__file__).with_name("job_fix_cases.py")), str(root)])
        outcome = json.loads((root / "outcome.json").read_text())
        self.assertEqual(outcome["differences"], [])
        self.assertGreater(outcome["largest"][0], 5 * outcome["largest"][1])

    def check_scala(self, engine, root):
        joins = itertools.islice(join_cases(engine.version, "scala"), 30 if EVERYTHING else 3)
        cases = [*joins, *list(group_cases("scala"))[0 if EVERYTHING else 3 :]]
        (root / "check.scala").write_text("".join(scala_check(at, case, root) for at, case in enumerate(cases)))
        command = engine.command(root, CONF, [])
        command[0] = command[0].replace("spark-submit", "spark-shell")
        with (root / "check.scala").open() as script:
            environment = engine.environment() | {"LC_ALL": "C.UTF-8"}
            said = subprocess.run(
                command, stdin=script, capture_output=True, text=True, env=environment, cwd=root
            ).stdout
        answers = re.findall(r"case \d+ differs: (true|false)", said)
        self.assertEqual(answers, ["false"] * len(cases), re.findall(r".*(?:error|Exception).*", said)[:5])

    def test_emitted_code_keeps_the_result(self):
        for version in VERSIONS if EVERYTHING else VERSIONS[:1]:
            with self.subTest(spark=version), workspace() as root:
                self.check_python(Engine(version), root)
                self.check_scala(Engine(version), root)

"""Runs emitted fixes beside the plain DataFrame calls on seeded tables, and writes down every difference."""

import json
import random
import sys
from collections import Counter
from pathlib import Path

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

root = Path(sys.argv[1])
spark = SparkSession.builder.getOrCreate()
seeded = random.Random(7)
VALUES = {
    "bigint": [1017, 0, -1, 7, None],
    "double": [0.0, -0.0, float("nan"), 1017.0, None],
    "string": ["1017", "01017", "7", "0", None],
    "text": ["a_1", "a", "北'京\"", "", None],
}


def table(name, key, kind, rows, weights):
    keys = seeded.choices(VALUES[kind], weights, k=rows)
    data = [(value, seeded.randrange(300), seeded.choice([None, {"m": 1}])) for value in keys]
    schema = f"`{key}` {kind.replace('text', 'string')}, {name} int, {name}_tags map<string,int>"
    spark.createDataFrame(data + data[:5], schema).coalesce(2).write.parquet(f"{root}/data/{name}_{key}_{kind}")


for kind in VALUES:
    for key in ("customer_id", "id"):
        table("amount", key, kind, 150, [12, 2, 2, 1, 6])
        table("region", key, kind, 8, [2, 2, 1, 1, 2])


def outcome(data):
    return data.dtypes, Counter(map(repr, data.collect()))


differences = []
for case in json.loads((root / "cases.json").read_text()):
    fix = {}
    exec(case["code"], fix)
    heavy = spark.read.parquet(f"{root}/data/amount_customer_id_{case['types'][0]}").alias("o")
    other = spark.read.parquet(f"{root}/data/region_{case['other_key']}_{case['types'][1]}").alias("c")
    if "window_without_skew" in fix:
        totals = {"total": F.sum("amount"), "n": F.count("*")}
        plain = heavy.select("*", *[it.over(Window.partitionBy("customer_id")).alias(n) for n, it in totals.items()])
        fixed = fix["window_without_skew"](heavy, *[it.alias(name) for name, it in totals.items()])
    elif "repartition_without_skew" in fix:
        plain, fixed = heavy.repartition("customer_id"), fix["repartition_without_skew"](heavy)
    else:
        own, theirs = heavy["customer_id"], other[case["other_key"]]
        on = {
            "name": "customer_id",
            "equal": own == theirs,
            "null-safe": own.eqNullSafe(theirs),
            "and more": [F.expr(f"o.customer_id = c.{case['other_key']}"), heavy.amount > other.region],
        }[case["on"]]
        left, right = (heavy, other) if case["heavy_is_left"] else (other, heavy)
        plain, fixed = left.join(right, on, case["how"]), fix["join_without_skew"](left, right, on, case["how"])
    if outcome(plain) != outcome(fixed):
        differences.append(case)

# That the rows really spread, with the keys found at run time.
fix = {}
exec((root / "sampled.py").read_text(), fix)
orders = spark.range(40_000).selectExpr("if(id % 10 < 8, 1017, id) AS customer_id", "id AS amount")
customers = spark.range(40_000).selectExpr("id AS customer_id")
joins = orders.join(customers, "customer_id"), fix["join_without_skew"](orders, customers, "customer_id", "inner")
spark.conf.set("spark.sql.shuffle.partitions", 32)
largest = [joined.groupBy(F.spark_partition_id()).count().agg(F.max("count")).first()[0] for joined in joins]
(root / "outcome.json").write_text(json.dumps({"differences": differences, "largest": largest}))

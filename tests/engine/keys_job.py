"""Writes tables for test_keys.py, and notes in truth.json what Spark itself makes of their keys."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

root, redis_url, manual = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
sys.path.append(sys.argv[4])  # Redis's client
data = root / "data"
spark = SparkSession.builder.getOrCreate()
PARTITIONS = 997


def one_of(kind, *values):
    texts = ", ".join("NULL" if value is None else f"'{value}'" for value in values)
    return f"CAST(element_at(array({texts}), int(sqrt(id * 7 % 101)) % {len(values)} + 1) AS {kind})"


TEXTS = ["北京", "", None, "a", "ab", "abc", "abcd", 'say "hi", \\\\ é', "x\\ty", "😀"]
COLUMNS = {
    "text": one_of("string", *TEXTS),
    "flag": one_of("boolean", True, False, None),
    "tiny": one_of("tinyint", -128, -1, 7, None),
    "small": one_of("smallint", -32768, 300, None),
    "int": one_of("int", -2147483648, -1, 0, 7, None),
    "long": one_of("bigint", -(2**63), -1, 0, 7, 2**40, None),
    "float": one_of("float", "0.0", "-0.0", "NaN", "1.5", "0.1", "-Infinity", "1.0E10", None),
    "double": one_of("double", "0.0", "-0.0", "NaN", "0.1", "1.0E7", "-1.5E-5", "123456.789", None),
    "cents": one_of("decimal(9,2)", "-0.05", "0", "1234567.89", None),
    "money": one_of("decimal(18,4)", "-1", "99999999999999.9999", None),
    "wide": one_of("decimal(38,2)", "0", "1.27", "1.28", "-1.28", "-1.29", "9" * 36, "-" + "9" * 36, None),
    "day": one_of("date", "1969-12-31", "1970-01-01", "2024-02-29", None),
    "moment": one_of("timestamp", "1960-05-06 07:08:09.5", "2024-02-29 10:20:30.000123", "2024-01-01", None),
    "local": one_of("timestamp_ntz", "2024-02-29 10:20:30.25", None),
    "bytes": one_of("binary", "é", "", "abcde", None),
    "user": "IF(id % 5 = 0, NULL, named_struct('id', IF(id % 3 = 0, NULL, id % 4), 'name', 'n'))",
    "many": "concat('user-', id % 300)",
}
table = spark.range(0, 2000, 1, 2).selectExpr(*(f"{sql} AS {name}" for name, sql in COLUMNS.items())).cache()
TYPED = [name for name in COLUMNS if name != "user"] + ["user.id", "int,text", "text,long,day"]


def write(name, data_format, frame=table, settings=(), by=(), **options):
    for key, value in dict(settings).items():
        spark.conf.set(key, value)
    frame.write.partitionBy(*by).format(data_format).options(**options).save(str(data / name))
    for key in dict(settings):
        spark.conf.unset(key)
    return spark.read.format(data_format).options(**options).load(str(data / name))


def keys_of(frame, keys):
    """For each key, its types and every row's values and partition."""
    described = []
    for key in keys:
        columns = key.split(",")
        partition = F.expr(f"pmod(hash({key}), {PARTITIONS})")
        described.append(F.struct(F.array(*(F.col(name).cast("string") for name in columns)), partition))
    rows = frame.select(*described).collect()
    types = {key: [kind for _, kind in frame.select(*key.split(",")).dtypes] for key in keys}
    return {key: {"types": types[key], "rows": [list(row[at]) for row in rows]} for at, key in enumerate(keys)}


legacy = {"spark.sql.parquet.writeLegacyFormat": "true", "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MILLIS"}
version_2 = {"parquet.writer.version": "v2", "parquet.enable.dictionary": "false"}
micros = {"spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"}
plain = table.select("text", "long", "double", "flag", "many")
folders = table.selectExpr("many", "text", "day", "lpad(string(length(many)), 2, '0') AS month").coalesce(1)
tables = {
    "parquet": keys_of(write("parquet", "parquet"), TYPED),
    "legacy": keys_of(write("legacy", "parquet", settings=legacy, compression="gzip"), TYPED),
    "v2": keys_of(write("v2", "parquet", settings=micros, compression="zstd", **version_2), TYPED),
    "orc": keys_of(write("orc", "orc"), TYPED),
    "json": keys_of(
        write("json", "json", table.drop("float", "double"), compression="gzip"),
        ["text", "long", "flag", "cents", "user.id"],
    ),
    "csv": keys_of(write("csv", "csv", plain, header="true"), ["text", "long,text"]),
    "folders": keys_of(
        write("folders", "parquet", folders.where("ascii(text) < 128 OR text IS NULL"), by=["month", "day", "text"]),
        ["month", "day,text"],
    ),
}
for codec in ["bzip2", "deflate", "snappy", "lz4"]:
    tables[codec] = keys_of(write(codec, "csv", plain, compression=codec), ["_c0"])
shuffled = table.repartition(7, "text", "int").groupBy(F.spark_partition_id()).count().collect()


def longpole(*arguments):
    return subprocess.check_output([os.environ["LONGPOLE"], "keys", *map(str, arguments)], text=True)


def in_notebook(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(longpole(*arguments, "--emit"), {})
    return {"arguments": list(map(str, arguments)), "printed": printed.getvalue()}


emitted = [
    in_notebook(data / "parquet", "--by", "TEXT,user.id", "--where", "day >= 1970-01-01 AND int NOT IN (7)"),
    in_notebook(data / "csv", "--by", "long", "--cast", "long=bigint", "--where", "double < 9", "--partitions", 7),
]

# A skewed job for the log: every task sleeps in proportion to its rows.
sales = spark.range(0, 40000, 1, 2).selectExpr(
    "id AS order_id", "int(IF(id % 2 = 0, 8, IF(id % 5 = 0, NULL, id))) AS customer_id", "int(id % 3) AS day"
)
sales.write.partitionBy("day").parquet(str(data / "orders"))
orders = spark.read.parquet(str(data / "orders"))
customers = spark.range(0, 9000, 1, 2).selectExpr("id AS customer_id", "id % 4 AS region")
pause = "java_method('java.lang.Thread', 'sleep', IF(order_id % 100 < 2, 20L + region, 0L))"
orders.where("day > 0 AND order_id != 2").join(customers, "customer_id").selectExpr(f"{pause} AS nap").collect()


def run_manuals_lines():
    lines = re.search(r"```python\n(.*?)```", manual.read_text(), re.DOTALL)[1]
    names = {"orders": orders, "customers": customers, "REDIS_URL": redis_url}
    exec(lines, names)
    is_same = sorted(map(str, names["joined"].collect())) == sorted(map(str, expected))
    return {
        "is_same": is_same,
        "largest": names["salted"].groupBy("customer_id", "salt").count().agg(F.max("count")).first()[0],
    }


expected = orders.join(customers, "customer_id", "left").collect()
before = run_manuals_lines()
longpole(data / "orders", "--by", "customer_id", "--publish", redis_url)
truth = {"tables": tables, "shuffled": dict(shuffled), "emitted": emitted, "manual": [before, run_manuals_lines()]}
(root / "truth.json").write_text(json.dumps(truth))

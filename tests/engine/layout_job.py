"""Writes awkward tables under the folder given, and prints the tasks that Spark makes of each."""

import json
import sys

from pyspark.sql import SparkSession

root = sys.argv[1]
spark = SparkSession.builder.getOrCreate()
rows = spark.range(0, 60_000, 1, 30).selectExpr(
    "id", "sha2(cast(id AS string), 256) AS hash", "map('k', id) AS tags", "timestamp_micros(id * 1000003) AS at"
)
rows.write.orc(f"{root}/orc/day=007")
rows.limit(10).selectExpr("id", "1.5 AS added").write.orc(f"{root}/orc/day=008")
rows.coalesce(1).select("id", "hash").write.csv(f"{root}/mixed")
rows.select("id", "hash").write.mode("append").option("compression", "gzip").csv(f"{root}/mixed")
rows.write.bucketBy(2, "id").option("path", f"{root}/bucketed").saveAsTable("bucketed")

tasks = []
for most, open_cost in [(128 << 20, 4 << 20), (1 << 20, 4 << 20), (300 << 10, 20 << 10), (64 << 10, 0)]:
    spark.conf.set("spark.sql.files.maxPartitionBytes", most)
    spark.conf.set("spark.sql.files.openCostInBytes", open_cost)
    for table, form in [("orc", "orc"), ("mixed", "text")]:
        tasks.append([table, most, open_cost, spark.read.load(f"{root}/{table}", form).rdd.getNumPartitions()])
with open(f"{root}/tasks.json", "w") as file:
    json.dump(tasks, file)

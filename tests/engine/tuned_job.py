"""Writes a small aggregate. With `hang`, it stalls before the write once its partition count has been changed."""

import sys
import time

from pyspark.sql import SparkSession

target, mode, *hang = sys.argv[1:]
spark = SparkSession.builder.appName("store-totals-20270102").getOrCreate()
totals = spark.range(0, 50_000, 1, 2).selectExpr("id % 5000 AS store", "id AS cents").groupBy("store").sum("cents")
if hang and spark.conf.get("spark.sql.shuffle.partitions") != "1500":
    time.sleep(600)
totals.agg({"sum(cents)": "max"}).write.mode(mode).parquet(target)
spark.stop()

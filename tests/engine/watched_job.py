"""A driver that runs whichever job is named in the pipe `orders`, and says when each has ended."""

import os
import re
import time

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("watched").getOrCreate()
spark.range(1000).selectExpr("id AS k", "CAST(id AS STRING) AS name").createTempView("names")


def pause(ms, condition="true"):
    return f"IF({condition}, java_method('java.lang.Thread', 'sleep', {ms}L), name)"


def joined(key, work):
    orders = spark.range(0, 200_000, 1, 4).selectExpr(f"{key} AS k", "id AS v")
    orders.join(spark.table("names"), "k", "left").selectExpr(f"{work} AS s").groupBy("s").count().collect()


def sleeping(tasks, ms):
    spark.range(0, tasks, 1, tasks).selectExpr("'' AS name").selectExpr(pause(ms)).collect()


def healthy():
    joined("id % 1000", pause(100, "v % 4001 = 0"))


def skewed():
    joined("IF(id % 10 < 8, 7, id % 1000)", pause(1000, "k = 7 AND v % 25000 = 0"))


def straggling():
    joined("id % 1000", pause(8000, "v = 5"))


def runaway():
    sleeping(2000, 300)


def wide():
    sleeping(100_000, 0)


def losing():
    marker = os.path.abspath("lost-once")

    def die_once(_):
        if not os.path.exists(marker):
            open(marker, "w").close()
            # The worker's parent is PySpark's daemon, whose parent is the executor that this job started.
            with open(f"/proc/{os.getppid()}/stat") as stat:
                os.kill(int(stat.read().rpartition(")")[2].split()[1]), 9)
        time.sleep(1)

    spark.sparkContext.parallelize(range(4), 4).foreach(die_once)


def lagging():
    rows = spark.readStream.format("rate").option("rowsPerSecond", 10).option("numPartitions", 1).load()
    query = rows.selectExpr("'' AS name").selectExpr(pause(140)).writeStream.format("noop").start()
    while not query.lastProgress or query.lastProgress["batchId"] < 6:
        time.sleep(0.5)
    time.sleep(2)
    query.stop()


print(spark.sparkContext.uiWebUrl, flush=True)
with open("orders") as orders:
    for line in orders:
        try:
            globals()[line.strip()]()
            outcome = "done"
        except Py4JJavaError as error:
            outcome = "killed" if re.search(r"Job \d+ cancelled", str(error)) else "failed"
        print(outcome, int(time.time() * 1000), flush=True)
spark.stop()

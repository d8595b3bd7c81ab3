"""Runs in Spark: for each case, collects the original and the rewritten query. Arguments: REQUEST.json ANSWER.json."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyspark.sql import SparkSession


def canonical(value):
    if isinstance(value, float):
        return f"{value + 0.0:.9g}"
    if isinstance(value, dict):
        return sorted((repr(key), canonical(item)) for key, item in value.items())
    return [canonical(item) for item in value] if isinstance(value, list | tuple) else value


def result(spark, query):
    try:
        frame = spark.sql(query)
        rows = sorted(repr(canonical(row)) for row in frame.collect())
    except Exception as error:
        return {"error": str(error)[:500]}
    return {"columns": frame.dtypes, "rows": rows}


def plan(spark, query):
    """The final plan, and the rows that the fullest partition of the result has."""
    frame = spark.sql(query)
    frame.collect()
    loads = frame.selectExpr("spark_partition_id() AS part").groupBy("part").count().collect()
    return {"plan": frame._jdf.queryExecution().executedPlan().toString(), "fullest": max(row[1] for row in loads)}


def main():
    request = json.loads(Path(sys.argv[1]).read_text())
    spark = SparkSession.builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for statement in request["setup"]:
        spark.sql(statement)
    with ThreadPoolExecutor(2) as pool:
        answer = {"results": list(pool.map(lambda pair: [result(spark, query) for query in pair], request["pairs"]))}
    for statement in request["plan_setup"]:
        spark.sql(statement)
    answer["plans"] = [plan(spark, query) for query in request["plans"]]
    spark.conf.set("spark.sql.adaptive.enabled", "true")
    answer["writes"] = [spark.sql(f"EXPLAIN {write}").collect()[0][0] for write in request["writes"]]
    answer["functions"] = [row[0] for row in spark.sql("SHOW SYSTEM FUNCTIONS").collect()]
    Path(sys.argv[2]).write_text(json.dumps(answer))


main()

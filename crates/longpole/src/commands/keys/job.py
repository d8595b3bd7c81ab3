"""Counts the commonest keys of a table, and the rows that a shuffle on them sends to each partition. It writes nothing.

It prints one line of JSON. Saved as a file, that is a profile for `longpole keys` or `longpole rewrite --keys`.
"""

import json
import operator
from typing import Any, Dict, List

from pyspark import SparkContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType
from pyspark.sql.utils import AnalysisException

REQUEST = json.loads("__REQUEST__")
ORDERINGS = {"less": operator.lt, "at-most": operator.le, "greater": operator.gt, "at-least": operator.ge}


class MissingColumn(Exception):
    pass


def load(spark: SparkSession) -> DataFrame:
    source = REQUEST["source"]
    if source["kind"] == "table":
        return spark.table(source["name"])
    if source["kind"] == "query":
        # As a subquery, it cannot be a statement that writes.
        return spark.sql("SELECT * FROM (\n" + source["text"] + "\n)")
    return spark.read.format(source["format"]).options(**source["options"]).load(source["path"])


def paths(schema: StructType, above: List[str]) -> Dict[str, List[str]]:
    """Each column and each field of a struct, by its dotted name."""
    found = {}
    for field in schema.fields:
        path = [*above, field.name]
        found[".".join(path)] = path
        if isinstance(field.dataType, StructType):
            found.update(paths(field.dataType, path))
    return found


def resolve(data: DataFrame, name: str) -> List[str]:
    known = paths(data.schema, [])
    for path in [known.get(name), *(path for other, path in known.items() if other.lower() == name.lower())]:
        if path:
            return path
    raise MissingColumn(name, list(known))


def column(data: DataFrame, name: str) -> Column:
    quoted = ".".join("`" + part.replace("`", "``") + "`" for part in resolve(data, name))
    cast = next((kind for other, kind in REQUEST["casts"] if other.lower() == name.lower()), None)
    return F.expr(f"try_cast({quoted} AS {cast})" if cast else quoted)


def passes(data: DataFrame, condition: Dict[str, Any]) -> Column:
    value, test, texts = column(data, condition["column"]), condition["test"], condition["values"]
    kind = data.select(value).schema[0].dataType
    literals = [F.lit(text).cast(kind) for text in texts]
    if test in ORDERINGS:
        # CSV has no types, so there a number is compared as one.
        if REQUEST["source"].get("format") == "csv" and kind.simpleString() == "string" and is_number(texts[0]):
            value, literals = F.expr(f"try_cast(`{condition['column']}` AS double)"), [F.lit(float(texts[0]))]
        ordered: Column = ORDERINGS[test](value, literals[0])
        return ordered
    if test in ("in", "not-in"):
        return value.isin(literals) if test == "in" else ~value.isin(literals)
    return value.isNull() if test == "is-null" else value.isNotNull()


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def usual_rows(partition_rows: List[int]) -> int:
    """The median partition that gets rows, leaving out the largest, but no less than an even share."""
    loads = sorted(rows for rows in partition_rows if rows)[:-1] or [0]
    return max(loads[(len(loads) - 1) // 2], -(-sum(partition_rows) // len(partition_rows)), 1)


def profile(data: DataFrame) -> Dict[str, Any]:
    share = REQUEST["sample"] or 1.0
    for condition in REQUEST["filters"]:
        data = data.where(passes(data, condition))
    names = [f"key{at}" for at in range(len(REQUEST["columns"]))]
    keyed = data.select(*(column(data, name).alias(alias) for name, alias in zip(REQUEST["columns"], names)))
    sampled = keyed.sample(fraction=share, seed=1) if REQUEST["sample"] else keyed
    partition = F.expr(f"pmod(hash({', '.join(names)}), {REQUEST['partitions']})")
    counts = sampled.groupBy(*names).count().withColumn("partition", partition)

    values = F.array(*(F.col(name).cast("string") for name in names))
    commonest = counts.orderBy(F.desc("count"), *names).limit(REQUEST["top"] or REQUEST["found_one_in"])
    loads = counts.groupBy("partition").agg(F.sum("count"), F.count("*").alias("keys"), F.lit(None).alias("values"))
    # In one query, the two share one reading of the data.
    found = loads.union(commonest.select("partition", "count", F.lit(0), values)).collect()

    partition_rows, distinct = [0] * REQUEST["partitions"], 0
    for number, rows, keys, _ in (row for row in found if row["keys"]):
        partition_rows[number], distinct = round(rows / share), distinct + keys
    total, usual = sum(partition_rows), usual_rows(partition_rows)

    listed = []
    for rank, (number, rows, _, texts) in enumerate(sorted((r for r in found if not r["keys"]), key=lambda r: -r[1])):
        count = round(rows / share)
        if REQUEST["top"] or rank < REQUEST["usual_keys"] or count * REQUEST["found_one_in"] >= total:
            salts = -(-count // usual) if count > REQUEST["hot_ratio"] * usual else 1
            listed.append(
                {"values": texts, "count": count, "share": count / total, "salts": salts, "partition": number}
            )
    return {
        "schema": 1,
        **{name: REQUEST[name] for name in ("data", "table", "sample", "filters")},
        "columns": [
            {"name": ".".join(resolve(data, name)), "type": kind}
            for name, (_, kind) in zip(REQUEST["columns"], keyed.dtypes)
        ],
        "rows": total,
        "keys": listed,
        "distinct": distinct,
        "distinct_is_exact": not REQUEST["sample"],
        "partition_rows": partition_rows,
    }


def main() -> None:
    if REQUEST["in_notebook"]:
        print(json.dumps(profile(load(SparkSession.builder.getOrCreate()))))
        return
    # Unlike Spark's shells, spark-submit leaves out the metastore unless it is asked for.
    is_chosen = SparkContext.getOrCreate().getConf().contains("spark.sql.catalogImplementation")
    needs_catalog = REQUEST["source"]["kind"] != "files" and not is_chosen
    spark = (SparkSession.builder.enableHiveSupport() if needs_catalog else SparkSession.builder).getOrCreate()
    try:
        print("longpole-answer: " + json.dumps(profile(load(spark))))
    except MissingColumn as error:
        print("longpole-answer: " + json.dumps({"missing": error.args[0], "columns": error.args[1]}))
    except AnalysisException as error:
        print("longpole-error: " + str(error).strip().splitlines()[0])


main()

"""Compares each query of a script with its rewrite, on the user's Spark. Runs on Python 3.8 and Spark 3.0 or later."""

from __future__ import annotations

import json
import re
import time
from contextlib import suppress
from typing import Any

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

REQUEST = "__REQUEST__"
# How far apart two results may be, as a share of the larger, or of 1 near zero. Sums in another order differ by less.
TOLERANCES = {T.DoubleType: 1e-9, T.FloatType: 1e-5}
# Spark's own variables. Those with another prefix, such as `env:`, are not settings.
VARIABLE = re.compile(r"\$\{(?:(?:hivevar|hiveconf|spark|sparkconf):)?([^\s:}]+)\}")


def shape(data_type: Any) -> Any:
    """A type's JSON without what says nothing of its values: nullability and comments."""
    if isinstance(data_type, list):
        return [shape(part) for part in data_type]
    if not isinstance(data_type, dict):
        return data_type
    kept = {key: shape(part) for key, part in data_type.items() if "null" not in key.lower()}
    if "metadata" in kept:
        kept["metadata"] = data_type["metadata"].get("__COLLATIONS")
    return kept


def parts(value: str, data_type: Any, depth: int) -> tuple[str, str | None]:
    """SQL for a value's two parts: text that must be equal, and an array of numbers that must be close, if any."""
    item = f"item{depth}"
    if type(data_type) in TOLERANCES:
        number = f"CAST({value} AS DOUBLE)"
        unusual = f"(isnan({number}) OR abs({number}) = CAST('Infinity' AS DOUBLE))"
        text = f"CASE WHEN {unusual} THEN CAST({number} AS STRING) WHEN {number} IS NOT NULL THEN 'number' END"
        near = f"IF({unusual}, 0D, coalesce({number}, 0D))"
        return text, f"array(named_struct('value', {near}, 'tolerance', {TOLERANCES[type(data_type)]}D))"
    if isinstance(data_type, T.MapType):
        entry = T.StructType().add("key", data_type.keyType).add("value", data_type.valueType)
        left, right = (parts(f"{side}{depth}.key", data_type.keyType, depth + 1)[0] for side in ("left", "right"))
        order = f"(left{depth}, right{depth}) -> IF({left} < {right}, -1, IF({left} > {right}, 1, 0))"
        return parts(f"array_sort(map_entries({value}), {order})", T.ArrayType(entry), depth + 1)
    if isinstance(data_type, T.ArrayType):
        text, numbers = parts(item, data_type.elementType, depth + 1)
        gathered = numbers and f"coalesce(flatten(transform({value}, {item} -> {numbers})), array())"
        return f"to_json(transform({value}, {item} -> {text}))", gathered
    if isinstance(data_type, T.StructType) and data_type.fields:
        # Renamed by position, since two fields may have one name.
        renamed = T.StructType([T.StructField(f"f{at}", field.dataType) for at, field in enumerate(data_type.fields)])
        if len({name.lower() for name in data_type.names}) < len(data_type.names):
            return parts(f"CAST({value} AS {renamed.simpleString()})", renamed, depth)
        fields = [(f"{value}.`{field.name.replace('`', '``')}`", field.dataType) for field in data_type.fields]
        text, numbers = together(fields, depth)
        return f"IF({value} IS NULL, NULL, {text})", numbers
    return f"hex({value if isinstance(data_type, T.BinaryType) else f'CAST({value} AS STRING)'})", None


def together(values: list[tuple[str, Any]], depth: int) -> tuple[str, str | None]:
    each = [parts(value, data_type, depth) for value, data_type in values]
    numbers = [number for _, number in each if number]
    return (
        f"to_json(array({', '.join(text for text, _ in each)}))",
        f"concat({', '.join(numbers)})" if numbers else None,
    )


def comparable(frame: DataFrame, side: int) -> DataFrame:
    names = [f"c{at}" for at in range(len(frame.columns))]
    text, numbers = together([(name, frame.schema[at].dataType) for at, name in enumerate(names)], 0)
    none = "array(named_struct('value', 0D, 'tolerance', 0D))"
    return frame.toDF(*names).selectExpr(f"{text} AS text", f"{numbers or none} AS numbers", f"{side} AS side")


def count_rows(original: DataFrame, rewritten: DataFrame) -> tuple[int, int, int]:
    """The rows of each, and how many have no equal in the other.

    It is one query, so that current_timestamp() is the same in both.
    """
    both = comparable(original, 0).union(comparable(rewritten, 1))
    sides = [F.expr(f"sum(IF(side = {side}, 1L, 0L))").alias(f"rows{side}") for side in (0, 1)]
    counted = both.groupBy("text", "numbers").agg(*sides)
    # Rows that are exactly equal cancel. The rest are paired in order, with the last digits left out of that order.
    surplus = "IF(rows0 = rows1, array(0L), sequence(1L, abs(rows0 - rows1)))"
    rest = counted.selectExpr("*", f"explode({surplus}) AS copy", "CAST(signum(rows1 - rows0) AS INT) AS side")
    rounded = F.expr("transform(numbers, number -> CAST(format_string('%.5e', round(number.value, 8)) AS DOUBLE))")
    spread = F.expr("IF(side = 0, hash(numbers), 0)")
    place = F.row_number().over(Window.partitionBy("text", "side", spread).orderBy(rounded, "numbers"))
    pairs = (
        rest.withColumn("place", place)
        .groupBy("text", "place", spread, F.expr("side = 0"))
        .agg(
            *[F.expr(f"sum(IF(copy <= 1, rows{side}, 0L))").alias(f"rows{side}") for side in (0, 1)],
            F.expr("max(IF(side < 0, numbers, NULL))").alias("old"),
            F.expr("max(IF(side > 0, numbers, NULL))").alias("new"),
        )
    )
    close = "abs(a.value - b.value) <= a.tolerance * greatest(abs(a.value), abs(b.value), 1D)"
    paired = f"forall(zip_with(old, new, (a, b) -> {close}), near -> near)"
    unmatched = f"sum(IF({paired}, 0, CAST(old IS NOT NULL AS INT) + CAST(new IS NOT NULL AS INT)))"
    totals = pairs.selectExpr("sum(rows0)", "sum(rows1)", unmatched).collect()[0]
    return totals[0] or 0, totals[1] or 0, totals[2] or 0


def milliseconds(frame: DataFrame) -> int:
    started = time.monotonic()
    frame.toDF(*[f"c{at}" for at in range(len(frame.columns))]).write.format("noop").mode("overwrite").save()
    return round((time.monotonic() - started) * 1000)


def summary(error: Exception) -> str:
    lines = str(getattr(error, "java_exception", error)).strip().splitlines() or [type(error).__name__]
    return lines[0][:400].rstrip(".;")


def is_deterministic(frame: DataFrame) -> bool:
    """By Spark's own account, which sees into views and UDFs, where this Spark gives one."""
    with suppress(Exception):
        return bool(frame._jdf.queryExecution().analyzed().deterministic())
    return True


def query(spark: SparkSession, text: str) -> DataFrame:
    # Spark runs a command as soon as it is given one. In brackets, whatever its variables hold, only a query parses.
    return spark.sql(f"SELECT * FROM (\n{text}\n)")


def compare(spark: SparkSession, step: dict[str, Any]) -> dict[str, Any]:
    for name in VARIABLE.findall(step["queries"][0]):
        if spark.conf.get(name, None) is None:
            return {"verdict": "failed", "reason": f"${{{name}}} has no value; give --define {name}=VALUE"}
    try:
        original = query(spark, step["queries"][0])
    except Exception as error:
        return {"verdict": "failed", "reason": summary(error)}
    try:
        rewritten = query(spark, step["queries"][1])
    except Exception as error:
        return {"verdict": "different", "reason": f"Spark rejects the rewritten query: {summary(error)}"}
    if shape(original.schema.jsonValue()) != shape(rewritten.schema.jsonValue()):
        return {"verdict": "different", "reason": f"{original.dtypes} became {rewritten.dtypes}"}
    if step["random"] or not is_deterministic(original):
        return {"verdict": "unverifiable", "reason": f"{step['random'] or 'a view or function'} is nondeterministic"}
    return run(original, rewritten, step["ordered"]) if step["changed"] else {"verdict": "unchanged"}


def run(original: DataFrame, rewritten: DataFrame, ordered: str | None) -> dict[str, Any]:
    try:
        rows, rewritten_rows, unmatched = count_rows(original, rewritten)
        # After the comparison, so that neither pays for the JVM's warm-up.
        found = {"rows": rows, "original_ms": milliseconds(original), "rewritten_ms": milliseconds(rewritten)}
    except Exception as error:
        for frame, verdict, lead in ((original, "failed", ""), (rewritten, "different", "the rewritten query fails: ")):
            try:
                milliseconds(frame)
            except Exception as own:
                return {"verdict": verdict, "reason": lead + summary(own)}
        return {"verdict": "unverifiable", "reason": f"both run, but Spark cannot compare them: {summary(error)}"}
    if not unmatched:
        return {"verdict": "same", **found}
    reason = f"{rows} rows became {rewritten_rows}, and {unmatched} of them all have no equal in the other result"
    if ordered and rows == rewritten_rows:
        return {"verdict": "unverifiable", "reason": f"{ordered} depends on the order of rows; {reason}", **found}
    return {"verdict": "different", "reason": reason, **found}


def check(spark: SparkSession, step: dict[str, Any]) -> dict[str, Any] | None:
    found = compare(spark, step) if step["queries"] else None if step["setup"] else {"verdict": "not-run"}
    try:
        if step["setup"]:
            spark.sql(step["setup"])
    except Exception as error:
        found = {"verdict": "failed", "reason": summary(error)}
    return found and {"line": step["line"], **found}


def main() -> None:
    request = json.loads(REQUEST)
    spark = SparkSession.builder.appName("longpole verify").getOrCreate()
    for name, value in request["variables"]:
        spark.conf.set(name, value)
    checks = [check(spark, step) for step in request["steps"]]
    print("longpole-answer: " + json.dumps([found for found in checks if found]), flush=True)
    spark.stop()


if __name__ == "__main__":
    main()

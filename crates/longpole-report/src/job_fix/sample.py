from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


def sample_hot_keys(
    heavy: DataFrame, keys: "list[tuple[Column, Column]]", fraction: float
) -> "list[dict[int, Column]]":
    """The keys with 1% of the rows or more. A key that is missed costs time, and never changes the result."""
    texts = [key.cast("string").alias(f"key{at}") for at, (key, _) in enumerate(keys)]
    sample = heavy.select(F.struct(*texts).alias("key")).sample(fraction=fraction, seed=1)
    total, *commonest = sample.rollup("key").count().orderBy(F.desc("count"), "key").take(101) or [None]
    hot = [row["key"] for row in commonest if row["count"] * 100 >= total["count"] and row["count"] >= 10]
    return [dict(enumerate(map(F.lit, key))) for key in hot]

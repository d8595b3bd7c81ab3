from functools import reduce
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

SALT = "skew_salt"


def column(name: str) -> Column:
    return F.col("`" + name.replace("`", "``") + "`")


def add_salts(
    heavy: DataFrame,
    other: DataFrame,
    keys: "list[tuple[Column, Column]]",
    hot_keys: "list[dict[int, Column]]",
    spread_by: "list[str]",
    salts: int,
) -> "tuple[DataFrame, DataFrame]":
    """Spreads the heavy side's hot rows over the salts, and copies the other side's to each of them."""
    types = [field.dataType for field in heavy.select(*[key for key, _ in keys]).schema]

    def is_hot(side: int) -> Column:
        tests = [[keys[at][side].eqNullSafe(value.cast(types[at])) for at, value in hot.items()] for hot in hot_keys]
        return reduce(lambda a, b: a | b, [reduce(lambda a, b: a & b, test) for test in tests], F.lit(False))

    # The salt comes from the row and not from rand(), so a retried task gives each row the same one.
    hashable = [
        name
        for name, kind in heavy.dtypes
        if heavy.columns.count(name) == 1 and "map<" not in kind and "variant" not in kind
    ]
    row_hash = F.xxhash64(F.lit(0), *map(column, [name for name in hashable if name in spread_by] or hashable))
    salt = F.when(is_hot(0), (row_hash % salts + salts) % salts).otherwise(0).cast("int")
    copies = F.explode(F.sequence(F.lit(0), F.when(is_hot(1), salts - 1).otherwise(0)))
    return heavy.select("*", salt.alias(SALT)), other.select("*", copies.alias(SALT))


def join_on_salt(left: DataFrame, right: DataFrame, on: Any, how: str, copied: str) -> DataFrame:
    exact = {"inner", "left", "leftouter", "semi", "leftsemi", "anti", "leftanti"}
    if how.lower().replace("_", "") not in (exact if copied == "right" else {"inner", "right", "rightouter"}):
        raise ValueError(f"a {how} join would repeat rows of the {copied} side, which is copied")
    on = list(on) if isinstance(on, (list, tuple)) else [on]
    same_salt = SALT if isinstance(on[0], str) else left[SALT] == right[SALT]
    return left.join(right, [*on, same_salt], how).drop(SALT)

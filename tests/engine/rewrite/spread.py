"""Queries over a table with one hot key, with how many broadcast joins each must have after its rewrite."""

from typing import NamedTuple

HOT_ROWS = 1800
SETUP = [
    "SET spark.sql.shuffle.partitions = 16",
    "CREATE TABLE report (id BIGINT, part BIGINT) USING parquet PARTITIONED BY (part)",
    "CREATE TEMPORARY VIEW sales AS SELECT id, IF(id % 10 > 0, 7, id) AS k, IF(id % 10 > 0, NULL, id) AS n,"
    " map(id, 1) AS tags FROM range(0, 2000, 1, 8)",
    "CREATE TEMPORARY VIEW shops AS SELECT CAST(id AS STRING) AS k, id AS number FROM range(0, 200, 1, 1)",
]


class Case(NamedTuple):
    query: str
    options: str
    remedy: str
    broadcasts: int


HOT, BOTH = "--hot sales.k=7", "--hot sales.k=7 --hot shops.k=7"
CASES = [
    Case("SELECT * FROM sales JOIN shops USING (k)", HOT, "hot-keys-apart", 1),
    Case("SELECT * FROM sales s LEFT JOIN shops t ON s.k = t.k", "--small shops", "broadcast", 1),
    Case("SELECT s.id FROM sales s, shops t WHERE s.k = t.k", HOT, "hot-keys-apart", 1),
    Case("SELECT * FROM shops FULL JOIN sales USING (k)", HOT, "hot-keys-apart", 1),
    Case("SELECT s.id FROM shops t JOIN shops u ON t.k = u.k LEFT JOIN sales s ON s.k = t.k", HOT, "hot-keys-apart", 0),
    Case("SELECT id FROM sales s WHERE EXISTS (SELECT 1 FROM shops t WHERE t.k = s.k)", HOT, "hot-keys-apart", 1),
    Case("SELECT id FROM sales WHERE k IN (SELECT number FROM shops)", HOT, "hot-keys-apart", 1),
    Case("SELECT * FROM sales s LEFT JOIN shops t ON s.n = t.k", "--hot sales.n=NULL", "null-keys", 0),
    Case("SELECT k FROM sales JOIN shops USING (k)", BOTH, "salt", 0),
    Case("SELECT * FROM sales s LEFT JOIN shops t ON s.k = t.k", BOTH, "salt", 0),
    Case("SELECT id, count(*) OVER (PARTITION BY k) FROM sales", HOT, "window-to-join", 1),
]
WRITES = [
    "INSERT OVERWRITE report PARTITION (part) SELECT id, k FROM sales DISTRIBUTE BY k",
    "INSERT INTO report PARTITION (part) SELECT s.id, s.k FROM sales s",
]

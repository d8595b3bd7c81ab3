-- case: a write that is distributed by a hot key
-- options: --hot orders.k=1
INSERT OVERWRITE TABLE report PARTITION (k)
SELECT id, k FROM orders DISTRIBUTE BY k;
-- becomes:
INSERT OVERWRITE TABLE report PARTITION (k)
SELECT /*+ REBALANCE(k) */ id, k FROM orders;
-- q.sql:2: rebalance: The write is partitioned by k, which has a hot value. A rebalance lets AQE split the large partitions and merge the small ones.

-- case: a write on a Spark without REBALANCE
-- options: --hot orders.k=1 --spark-version 3.1
CREATE TABLE report USING parquet PARTITIONED BY (k) AS SELECT id, k FROM orders;
-- becomes:
-- q.sql:1: unchanged: The write is not rebalanced: that needs Spark 3.2 or later, with AQE on.

-- case: a write that sorts
-- options: --rebalance
INSERT INTO report SELECT id FROM orders SORT BY id;
-- becomes:
-- q.sql:1: unchanged: The write is not rebalanced: it orders, limits or partitions its rows in a way that a rebalance would undo.

-- case: views, variables and statements that are not known
-- options: --hot orders.k=1
SET day = 3;
CREATE TEMPORARY VIEW recent AS SELECT * FROM ${db}.orders WHERE id > ${day};
FROM recent |> SELECT id;
WITH c AS (SELECT * FROM customers)
INSERT INTO report SELECT qty, region FROM recent JOIN c USING (k);
DELETE FROM report WHERE qty = 0;
-- becomes:
SET day = 3;
CREATE TEMPORARY VIEW recent AS SELECT * FROM ${db}.orders WHERE id > ${day};
FROM recent |> SELECT id;
WITH c AS (SELECT * FROM customers)
INSERT INTO report SELECT qty, region FROM (
  /* longpole: the other keys */
  SELECT *
  FROM recent JOIN c USING (k)
  WHERE (CAST(recent.k AS STRING) = '1') IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ *
  FROM recent JOIN (SELECT * FROM c WHERE (rtrim(CAST(c.k AS STRING)) = '1' OR c.k = (SELECT recent.k AS longpole_hot FROM recent WHERE CAST(recent.k AS STRING) = '1' LIMIT 1))) c USING (k)
  WHERE CAST(recent.k AS STRING) = '1'
) joined;
DELETE FROM report WHERE qty = 0;
-- q.sql:3: unchanged: The statement is left alone: its syntax at `FROM` is not known here.
-- q.sql:5: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in c. That reads recent twice and never shuffles its hot rows, which a salt would. If all of c is small, --small is cheaper.
-- q.sql:6: unchanged: MERGE, UPDATE and DELETE are left alone. A source that is in a temporary view is rewritten.

-- case: a table of another database lends no schema
-- options: --hot orders.k=1
CREATE TABLE mart.orders (id INT, k STRING) USING parquet;
CREATE TABLE padded (k STRING, qty INT) USING parquet;
SELECT o.id FROM orders o JOIN padded d ON o.k = d.k
-- becomes:
CREATE TABLE mart.orders (id INT, k STRING) USING parquet;
CREATE TABLE padded (k STRING, qty INT) USING parquet;
SELECT joined.id FROM (
  /* longpole: the other keys */
  SELECT o.id
  FROM orders o JOIN padded d ON o.k = d.k
  WHERE (CAST(o.k AS STRING) = '1') IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(d) */ o.id
  FROM orders o JOIN (SELECT * FROM padded d WHERE (rtrim(CAST(d.k AS STRING)) = '1' OR d.k = (SELECT o.k AS longpole_hot FROM orders o WHERE CAST(o.k AS STRING) = '1' LIMIT 1))) d ON o.k = d.k
  WHERE CAST(o.k AS STRING) = '1'
) joined
-- q.sql:3: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in padded. That reads orders twice and never shuffles its hot rows, which a salt would. If all of padded is small, --small is cheaper.

-- case: a variable may be a column
-- options: --hot orders.k=1
SELECT o.id, o.qty * ${factor} AS v FROM orders o JOIN customers c ON o.k = c.k;
-- becomes:
SELECT joined.longpole_id_1 AS id, joined.longpole_qty_2 * ${factor} AS v FROM (
  /* longpole: the other keys */
  SELECT *, o.id AS longpole_id_1, o.qty AS longpole_qty_2
  FROM orders o JOIN customers c ON o.k = c.k
  WHERE (CAST(o.k AS STRING) = '1') IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ *, o.id AS longpole_id_1, o.qty AS longpole_qty_2
  FROM orders o JOIN (SELECT * FROM customers c WHERE (rtrim(CAST(c.k AS STRING)) = '1' OR c.k = (SELECT o.k AS longpole_hot FROM orders o WHERE CAST(o.k AS STRING) = '1' LIMIT 1))) c ON o.k = c.k
  WHERE CAST(o.k AS STRING) = '1'
) joined;
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

-- case: a declared variable is no column
-- options: --hot orders.k=1
DECLARE rate = 2;
SELECT c.region, sum(o.qty) * rate AS v FROM orders o JOIN customers c ON o.k = c.k GROUP BY c.region
-- becomes:
DECLARE rate = 2;
SELECT joined.longpole_region_1 AS region, sum(joined.longpole_qty_2) * rate AS v FROM (
  /* longpole: the other keys */
  SELECT *, c.region AS longpole_region_1, o.qty AS longpole_qty_2
  FROM orders o JOIN customers c ON o.k = c.k
  WHERE (CAST(o.k AS STRING) = '1') IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ *, c.region AS longpole_region_1, o.qty AS longpole_qty_2
  FROM orders o JOIN (SELECT * FROM customers c WHERE (rtrim(CAST(c.k AS STRING)) = '1' OR c.k = (SELECT o.k AS longpole_hot FROM orders o WHERE CAST(o.k AS STRING) = '1' LIMIT 1))) c ON o.k = c.k
  WHERE CAST(o.k AS STRING) = '1'
) joined GROUP BY joined.longpole_region_1
-- q.sql:2: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

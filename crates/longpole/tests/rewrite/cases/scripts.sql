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

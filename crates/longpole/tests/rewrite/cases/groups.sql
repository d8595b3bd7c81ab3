-- case: a plain sum needs nothing
-- options: --hot orders.k=1
SELECT k, sum(amount), count(DISTINCT id) FROM orders GROUP BY k
-- becomes:
-- q.sql:1: unchanged: The aggregate by orders.k is left alone: Spark aggregates on the map side first, distinct counts too, so a hot key does not skew it.

-- case: a repartition defeats Spark's two phases
-- options: --hot orders.k=1
SELECT k, count(DISTINCT id) FROM (SELECT /*+ REPARTITION(k) */ * FROM orders) GROUP BY k
-- becomes:
SELECT k, count(DISTINCT id) FROM (SELECT * FROM orders) GROUP BY k
-- q.sql:1: two-phase: Repartitioning by orders.k kept Spark from aggregating on the map side first, so it is removed.
-- q.sql:1: unchanged: The aggregate by orders.k is left alone: Spark aggregates on the map side first, distinct counts too, so a hot key does not skew it.

-- case: an exact median
-- options: --hot orders.k=1
SELECT k, median(qty) AS middle, count(*) AS n FROM orders WHERE id > 0 GROUP BY k
-- becomes:
SELECT k, percentile(qty, 0.5, longpole_rows) AS middle, sum(longpole_rows) AS n FROM (
  SELECT k, qty, count(*) AS longpole_rows
  FROM orders WHERE id > 0
  GROUP BY k, qty
) orders GROUP BY k
-- q.sql:1: two-phase: median() sends each map task's values of a hot orders.k to one reducer. A first phase by key and value leaves it one row for each distinct value.

-- case: a distinct count by collect_set
-- options: --hot orders.k=1 --schema schema.sql
SELECT k, size(collect_set(id)), sum(amount) AS total FROM orders GROUP BY 1
-- becomes:
SELECT k, size(collect_set(id)), CAST(sum(longpole_part1) AS DECIMAL(20, 2)) AS total FROM (
  SELECT k, id, count(*) AS longpole_rows, sum(amount) AS longpole_part1
  FROM orders
  GROUP BY k, id
) orders GROUP BY 1
-- q.sql:1: two-phase: collect_set() sends each map task's values of a hot orders.k to one reducer. A first phase by key and value leaves it one row for each distinct value.

-- case: a list cannot be made in parts
-- options: --hot orders.k=1
SELECT k, collect_list(id) FROM orders GROUP BY k
-- becomes:
-- q.sql:1: unchanged: The aggregate by orders.k is left alone: collect_list() needs all of a key's rows in one task, so only a finer key would spread them.

-- case: a whole-partition window
-- options: --hot orders.k=1 --schema schema.sql
SELECT id, amount / sum(amount) OVER (PARTITION BY k) FROM orders WHERE qty > 0
-- becomes:
SELECT * FROM (
  /* longpole: the other keys */
  SELECT id, amount / sum(amount) OVER (PARTITION BY k)
  FROM orders
  WHERE (qty > 0) AND (orders.k = 1) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their totals */
  SELECT /*+ BROADCAST(longpole_totals) */ id, amount / longpole_total1
  FROM orders JOIN (
      SELECT orders.k AS longpole_key0, sum(amount) AS longpole_total1
      FROM orders WHERE (qty > 0) AND orders.k = 1
      GROUP BY orders.k) longpole_totals ON orders.k <=> longpole_key0
  WHERE (qty > 0) AND orders.k = 1
) parts
-- q.sql:1: window-to-join: The rows with a hot orders.k get their totals from an aggregate and a broadcast join, with no shuffle or sort. The other rows keep the window.

-- case: a window over everything
-- options: --hot orders.k=1
SELECT *, count(*) OVER () AS n FROM orders
-- becomes:
SELECT /*+ BROADCAST(longpole_totals) */ orders.*, longpole_total1 AS n FROM orders
CROSS JOIN (SELECT count(*) AS longpole_total1 FROM orders) longpole_totals
-- q.sql:1: window-to-join: OVER () sends every row to one task, so its totals come from an aggregate and a broadcast join.

-- case: a running total
-- options: --hot orders.k=1
SELECT sum(qty) OVER (PARTITION BY k ORDER BY id) FROM orders
-- becomes:
-- q.sql:1: unchanged: The window over orders.k is left alone: sum(qty) needs its partition's rows in order, so only a finer key would spread them.

-- case: a named window
-- options: --hot orders.k=1
SELECT avg(qty) OVER recent FROM orders WINDOW recent AS (PARTITION BY k ORDER BY id ROWS 3 PRECEDING)
-- becomes:
-- q.sql:1: unchanged: The window over orders.k is left alone: it needs its partition's rows in order, so only a finer key would spread them.

-- case: HAVING reads a grouping column by its bare name
-- options: --hot orders.k=1 --schema schema.sql
SELECT o.k, count(*) AS n FROM orders o JOIN customers c ON o.k = c.k GROUP BY o.k HAVING k > 0
-- becomes:
SELECT o.k, count(*) AS n FROM (
  SELECT *, IF(o.k = 1, pmod(xxhash64(CAST(struct(o.`id`, o.`s`, o.`amount`, o.`qty`, o.`tags`, o.`info`, o.`items`, o.`salt`) AS STRING)), 64), 0) AS longpole_salt
  FROM orders o) o JOIN (
  SELECT *, explode(IF(c.k = 1, sequence(0, 63), array(0))) AS longpole_salt
  FROM customers c) c ON o.k = c.k
  AND o.longpole_salt = c.longpole_salt GROUP BY o.k HAVING k > 0
-- q.sql:1: salt: The rows with a hot orders.k are spread over 64 salts, and only their matches in customers are copied. They are not joined apart because k is written both with and without its table.
-- q.sql:1: unchanged: The aggregate by orders.k is left alone: Spark aggregates on the map side first, distinct counts too, so a hot key does not skew it.

-- case: an alias hides a column in some clauses only
-- options: --hot orders.k=1 --schema schema.sql
SELECT c.region, sum(o.qty) AS qty FROM orders o JOIN customers c ON o.k = c.k WHERE qty > 0 GROUP BY c.region HAVING qty > 1
-- becomes:
SELECT joined.region, sum(joined.qty) AS qty FROM (
  /* longpole: the other keys */
  SELECT qty, c.region
  FROM orders o JOIN customers c ON o.k = c.k
  WHERE (o.k = 1) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ qty, c.region
  FROM orders o JOIN (SELECT * FROM customers c WHERE c.k = 1) c ON o.k = c.k
  WHERE o.k = 1
) joined WHERE qty > 0 GROUP BY joined.region HAVING qty > 1
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

-- case: an item reads the alias before it
-- options: --hot orders.k=1 --schema schema.sql
SELECT o.qty * 2 AS twice, twice + c.id AS more FROM orders o JOIN customers c ON o.k = c.k
-- becomes:
SELECT joined.longpole_qty_1 * 2 AS twice, twice + joined.longpole_id_2 AS more FROM (
  /* longpole: the other keys */
  SELECT *, o.qty AS longpole_qty_1, c.id AS longpole_id_2
  FROM orders o JOIN customers c ON o.k = c.k
  WHERE (o.k = 1) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ *, o.qty AS longpole_qty_1, c.id AS longpole_id_2
  FROM orders o JOIN (SELECT * FROM customers c WHERE c.k = 1) c ON o.k = c.k
  WHERE o.k = 1
) joined
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

-- case: the order is by a column that is not shown
-- options: --hot orders.k=1 --schema schema.sql
SELECT c.region FROM orders o JOIN customers c ON o.k = c.k ORDER BY o.amount DESC NULLS LAST, salt
-- becomes:
SELECT joined.longpole_region_1 AS region FROM (
  /* longpole: the other keys */
  SELECT *, c.region AS longpole_region_1, o.amount AS longpole_amount_2
  FROM orders o JOIN customers c ON o.k = c.k
  WHERE (o.k = 1) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ *, c.region AS longpole_region_1, o.amount AS longpole_amount_2
  FROM orders o JOIN (SELECT * FROM customers c WHERE c.k = 1) c ON o.k = c.k
  WHERE o.k = 1
) joined ORDER BY joined.longpole_amount_2 DESC NULLS LAST, salt
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

-- case: a rollup
-- options: --hot orders.k=1 --schema schema.sql
SELECT c.region, grouping(c.region), count(*) FILTER (WHERE o.qty > 1) FROM orders o JOIN customers c ON o.k = c.k GROUP BY ROLLUP (c.region)
-- becomes:
SELECT joined.region, grouping(joined.region), count(*) FILTER (WHERE joined.qty > 1) FROM (
  /* longpole: the other keys */
  SELECT c.region, o.qty
  FROM orders o JOIN customers c ON o.k = c.k
  WHERE (o.k = 1) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ c.region, o.qty
  FROM orders o JOIN (SELECT * FROM customers c WHERE c.k = 1) c ON o.k = c.k
  WHERE o.k = 1
) joined GROUP BY ROLLUP (joined.region)
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

-- case: keywords inside calls are no columns
-- options: --hot orders.k=1
SELECT extract(YEAR FROM date_add(DATE '2026-01-01', o.qty) + INTERVAL 1 DAY) AS y, trim(BOTH 'n' FROM region) AS r,
  timestampdiff(HOUR, current_date, date_add(current_date, c.id)) AS h, o.info.a + 1
FROM orders o JOIN customers c ON o.k = c.k
-- becomes:
SELECT extract(YEAR FROM date_add(DATE '2026-01-01', joined.qty) + INTERVAL 1 DAY) AS y, trim(BOTH 'n' FROM region) AS r,
  timestampdiff(HOUR, current_date, date_add(current_date, joined.id)) AS h, joined.info.a + 1
FROM (
  /* longpole: the other keys */
  SELECT region, current_date, o.qty, c.id, o.info
  FROM orders o JOIN customers c ON o.k = c.k
  WHERE (CAST(o.k AS STRING) = '1') IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ region, current_date, o.qty, c.id, o.info
  FROM orders o JOIN (SELECT * FROM customers c WHERE (rtrim(CAST(c.k AS STRING)) = '1' OR c.k = (SELECT o.k AS longpole_hot FROM orders o WHERE CAST(o.k AS STRING) = '1' LIMIT 1))) c ON o.k = c.k
  WHERE CAST(o.k AS STRING) = '1'
) joined
-- q.sql:3: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

-- case: two hot columns
-- options: --hot orders.k=1 --hot orders.s='a_1' --schema schema.sql
SELECT o.id, c.region, e.event_id FROM orders o JOIN customers c ON o.k = c.k JOIN events e ON e.kind = o.s
-- becomes:
SELECT joined.id, joined.region, e.event_id FROM (
  SELECT *, IF(joined.s IN ('a_1', NULL), pmod(xxhash64(CAST(struct(joined.*) AS STRING)), 64), 0) AS longpole_salt
  FROM (
  /* longpole: the other keys */
  SELECT o.id, c.region, o.s
  FROM orders o JOIN customers c ON o.k = c.k
  WHERE (o.k = 1) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ o.id, c.region, o.s
  FROM orders o JOIN (SELECT * FROM customers c WHERE c.k = 1) c ON o.k = c.k
  WHERE o.k = 1
) joined) joined JOIN (
  SELECT *, explode(IF(e.kind IN ('a_1', NULL), sequence(0, 63), array(0))) AS longpole_salt
  FROM events e) e ON e.kind = joined.s
  AND joined.longpole_salt = e.longpole_salt
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.
-- q.sql:1: salt: The rows with a hot orders.s are spread over 64 salts, and only their matches in events are copied. They are not joined apart because joined is costly to compute twice.

-- case: a key of two columns
-- options: --keys pair.json --schema schema.sql
SELECT * FROM orders LEFT JOIN customers USING (s, k)
-- becomes:
SELECT * FROM (
  /* longpole: the other keys */
  SELECT *
  FROM orders LEFT JOIN customers USING (s, k)
  WHERE ((orders.k = 1 AND orders.s IN ('a_1', NULL) OR orders.k IS NULL AND orders.s IN ('a_1', NULL))) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(customers) */ *
  FROM orders LEFT JOIN (SELECT * FROM customers WHERE customers.k = 1 AND customers.s IN ('a_1', NULL)) customers USING (s, k)
  WHERE (orders.k = 1 AND orders.s IN ('a_1', NULL) OR orders.k IS NULL AND orders.s IN ('a_1', NULL))
) joined
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k,s are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

-- case: a key of two columns, with no schema
-- options: --keys pair.json
SELECT o.id, c.id AS other FROM orders o FULL JOIN customers c ON o.k = c.k AND c.s = o.s
-- becomes:
SELECT joined.id, joined.longpole_id_2 AS other FROM (
  /* longpole: the other keys; one row stands in for each hot key, so that its matches count as matched */
  SELECT o.id, c.id AS longpole_id_2
  FROM (SELECT * FROM orders o WHERE ((CAST(o.k AS STRING) = '1' AND CAST(o.s AS STRING) IN ('a_1', NULL) OR o.k IS NULL AND CAST(o.s AS STRING) IN ('a_1', NULL))) IS NOT TRUE UNION ALL (SELECT * FROM orders o WHERE CAST(o.k AS STRING) = '1' AND CAST(o.s AS STRING) IN ('a_1', NULL) LIMIT 1)) o FULL JOIN customers c ON o.k = c.k AND c.s = o.s
  WHERE (CAST(o.k AS STRING) = '1' AND CAST(o.s AS STRING) IN ('a_1', NULL)) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(c) */ o.id, c.id AS longpole_id_2
  FROM orders o FULL JOIN (SELECT * FROM customers c WHERE (rtrim(CAST(c.k AS STRING)) = '1' OR c.k = (SELECT o.k AS longpole_hot FROM orders o WHERE CAST(o.k AS STRING) = '1' AND CAST(o.s AS STRING) IN ('a_1', NULL) LIMIT 1)) AND (rtrim(CAST(c.s AS STRING)) = 'a_1' OR c.s = (SELECT o.s AS longpole_hot FROM orders o WHERE CAST(o.k AS STRING) = '1' AND CAST(o.s AS STRING) IN ('a_1', NULL) LIMIT 1))) c ON o.k = c.k AND c.s = o.s
  WHERE CAST(o.k AS STRING) = '1' AND CAST(o.s AS STRING) IN ('a_1', NULL)
  UNION ALL
  /* longpole: NULL keys, which match nothing */
  SELECT o.id, c.id AS longpole_id_2
  FROM (SELECT * FROM orders o WHERE o.k IS NULL AND CAST(o.s AS STRING) IN ('a_1', NULL)) o FULL JOIN (SELECT * FROM customers c WHERE false) c ON o.k = c.k AND c.s = o.s
) joined
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k,s are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

-- case: a window by two columns
-- options: --keys pair.json --schema schema.sql
SELECT id, max(qty) OVER (PARTITION BY s, k) AS most FROM orders
-- becomes:
SELECT * FROM (
  /* longpole: the other keys */
  SELECT id, max(qty) OVER (PARTITION BY s, k) AS most
  FROM orders
  WHERE ((orders.k = 1 AND orders.s IN ('a_1', NULL) OR orders.k IS NULL AND orders.s IN ('a_1', NULL))) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their totals */
  SELECT /*+ BROADCAST(longpole_totals) */ id, longpole_total1 AS most
  FROM orders JOIN (
      SELECT orders.k AS longpole_key0, orders.s AS longpole_key1, max(qty) AS longpole_total1
      FROM orders WHERE (orders.k = 1 AND orders.s IN ('a_1', NULL) OR orders.k IS NULL AND orders.s IN ('a_1', NULL))
      GROUP BY orders.k, orders.s) longpole_totals ON orders.k <=> longpole_key0 AND orders.s <=> longpole_key1
  WHERE (orders.k = 1 AND orders.s IN ('a_1', NULL) OR orders.k IS NULL AND orders.s IN ('a_1', NULL))
) parts
-- q.sql:1: window-to-join: The rows with a hot orders.k,s get their totals from an aggregate and a broadcast join, with no shuffle or sort. The other rows keep the window.

-- case: a column is called as the table whose key USING hides
-- options: --hot orders.k=1 --schema schema.sql
SELECT b.qty, region FROM customers LEFT JOIN orders b USING (k) WHERE b.id > 0 OR b.id IS NULL
-- becomes:
SELECT joined.qty, region FROM (
  /* longpole: the other keys; one row stands in for each hot key, so that its matches count as matched */
  SELECT region, longpole_side2.qty, longpole_side2.id
  FROM customers LEFT JOIN (SELECT * FROM (SELECT * FROM orders b) longpole_side2 WHERE (longpole_side2.k = 1) IS NOT TRUE UNION ALL (SELECT * FROM (SELECT * FROM orders b) longpole_side2 WHERE longpole_side2.k = 1 LIMIT 1)) longpole_side2 USING (k)
  WHERE (longpole_side2.k = 1) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(customers) */ region, longpole_side2.qty, longpole_side2.id
  FROM (SELECT * FROM customers WHERE customers.k = 1) customers LEFT JOIN (SELECT * FROM orders b) longpole_side2 USING (k)
  WHERE longpole_side2.k = 1
) joined WHERE joined.id > 0 OR joined.id IS NULL
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

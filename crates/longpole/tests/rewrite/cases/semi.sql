-- case: a semi join broadcasts distinct keys
-- options: --hot orders.k=1 --schema schema.sql
SELECT id FROM orders LEFT SEMI JOIN customers USING (k)
-- becomes:
SELECT id FROM (
  /* longpole: the other keys */
  SELECT *
  FROM orders LEFT SEMI JOIN customers USING (k)
  WHERE (orders.k = 1) IS NOT TRUE
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT /*+ BROADCAST(customers) */ *
  FROM orders LEFT SEMI JOIN (SELECT DISTINCT customers.k FROM customers WHERE customers.k = 1) customers USING (k)
  WHERE orders.k = 1
) joined
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k are joined apart, to a broadcast of only their matches in customers. That reads orders twice and never shuffles its hot rows, which a salt would. If all of customers is small, --small is cheaper.

-- case: a hot right side is cut to its keys
-- options: --hot orders.k=1
SELECT c.region FROM customers c ANTI JOIN orders o ON c.k = o.k AND o.qty > 1
-- becomes:
SELECT c.region FROM customers c ANTI JOIN (SELECT o.k FROM orders o WHERE (o.qty > 1) GROUP BY o.k) o ON c.k = o.k AND true
-- q.sql:1: distinct-keys: All that matters here is whether a value of orders.k occurs, so its copies are dropped before the shuffle.

-- case: IN over a hot table
-- options: --hot orders.k=1
SELECT region FROM customers WHERE k IN (SELECT k FROM orders)
-- becomes:
SELECT region FROM customers WHERE k IN (SELECT k FROM (SELECT orders.k FROM orders GROUP BY orders.k) orders)
-- q.sql:1: distinct-keys: All that matters here is whether a value of orders.k occurs, so its copies are dropped before the shuffle.

-- case: NOT EXISTS from a hot table
-- options: --hot orders.k=1 --schema schema.sql
SELECT count(*) FROM orders o WHERE NOT EXISTS (SELECT 1 FROM customers c WHERE c.k = o.k)
-- becomes:
SELECT count(*) FROM (
  /* longpole: the other keys */
  SELECT *
  FROM orders o
  WHERE (o.k = 1) IS NOT TRUE AND NOT EXISTS (SELECT 1 FROM customers c WHERE c.k = o.k)
  UNION ALL
  /* longpole: the hot keys, with a broadcast of their matches */
  SELECT *
  FROM orders o
  WHERE o.k = 1 AND NOT EXISTS (SELECT /*+ BROADCAST(c) */ 1 FROM customers c WHERE (c.k = o.k) AND c.k = 1)
) o WHERE true
-- q.sql:1: hot-keys-apart: The rows with a hot orders.k are tested apart, against a broadcast of only their matches.

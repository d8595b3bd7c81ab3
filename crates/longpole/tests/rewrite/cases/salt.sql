-- case: a key that is hot on both sides
-- options: --hot orders.k=1 --hot customers.k=1 --salts 8
SELECT o.id, c.region FROM orders o LEFT JOIN customers c ON o.k = c.k
-- becomes:
SELECT o.id, c.region FROM (
  SELECT *, IF(CAST(o.k AS STRING) = '1', pmod(xxhash64(CAST(struct(o.*) AS STRING)), 8), 0) AS longpole_salt
  FROM orders o) o LEFT JOIN (
  SELECT *, explode(IF((rtrim(CAST(c.k AS STRING)) = '1' OR c.k = (SELECT o.k AS longpole_hot FROM orders o WHERE CAST(o.k AS STRING) = '1' LIMIT 1)), sequence(0, 7), array(0))) AS longpole_salt
  FROM customers c) c ON o.k = c.k
  AND o.longpole_salt = c.longpole_salt
-- q.sql:1: salt: The rows with a hot orders.k are spread over 8 salts, and only their matches in customers are copied. They are not joined apart because the key is hot in customers too, which rules out a broadcast.

-- case: a star does not show the salt
-- options: --hot orders.k=1 --schema schema.sql
SELECT * FROM orders a JOIN orders b ON a.k = b.k
-- becomes:
SELECT a.*, b.* FROM orders a
  CROSS JOIN LATERAL (SELECT IF(a.k = 1, pmod(xxhash64(CAST(struct(a.`id`, a.`s`, a.`amount`, a.`qty`, a.`tags`, a.`info`, a.`items`, a.`salt`) AS STRING)), 64), 0) AS longpole_salt) longpole_salt_own JOIN (orders b
  LEFT JOIN (SELECT explode(sequence(0, 63)) AS longpole_salt_copy) longpole_salt_copies ON b.k = 1) ON a.k = b.k
  AND longpole_salt = coalesce(longpole_salt_copy, 0)
-- q.sql:1: salt: The rows with a hot orders.k are spread over 64 salts, and only their matches in orders are copied. They are not joined apart because the key is hot in orders too, which rules out a broadcast.

-- case: an input that must not be evaluated twice
-- options: --hot orders.k=1
SELECT k, qty, region
FROM orders
JOIN (SELECT k, region FROM customers LIMIT 50) c USING (k)
-- becomes:
SELECT k, qty, region
FROM (
  SELECT *, IF(CAST(orders.k AS STRING) = '1', pmod(xxhash64(CAST(struct(orders.*) AS STRING)), 64), 0) AS longpole_salt
  FROM orders) orders
JOIN (
  SELECT *, explode(IF((rtrim(CAST(c.k AS STRING)) = '1' OR c.k = (SELECT orders.k AS longpole_hot FROM orders WHERE CAST(orders.k AS STRING) = '1' LIMIT 1)), sequence(0, 63), array(0))) AS longpole_salt
  FROM (SELECT k, region FROM customers LIMIT 50) c) c USING (k, longpole_salt)
-- q.sql:3: salt: The rows with a hot orders.k are spread over 64 salts, and only their matches in c are copied. They are not joined apart because its input would be evaluated twice, and has LIMIT.

-- case: a join with further keys
-- options: --hot orders.k=1 --schema schema.sql
SELECT o.id, c.region FROM orders o JOIN customers c ON o.k = c.k AND o.s = c.s
-- becomes:
SELECT o.id, c.region FROM (
  SELECT *, IF(o.k = 1, pmod(xxhash64(CAST(struct(o.`id`, o.`s`, o.`amount`, o.`qty`, o.`tags`, o.`info`, o.`items`, o.`salt`) AS STRING)), 64), 0) AS longpole_salt
  FROM orders o) o JOIN (
  SELECT *, explode(IF(c.k = 1, sequence(0, 63), array(0))) AS longpole_salt
  FROM customers c) c ON o.k = c.k
  AND o.longpole_salt = c.longpole_salt AND o.s = c.s
-- q.sql:1: salt: The rows with a hot orders.k are spread over 64 salts, and only their matches in customers are copied. They are not joined apart because the join has further keys, so customers may have many rows to broadcast.

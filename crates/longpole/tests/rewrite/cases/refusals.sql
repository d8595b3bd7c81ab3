-- case: an inner join drops NULL keys
-- options: --hot orders.k=NULL
SELECT qty FROM orders JOIN customers USING (k)
-- becomes:
-- q.sql:1: unchanged: Spark drops the rows with a NULL orders.k before this join, so it needs no rewrite.

-- case: a random input
-- options: --hot orders.k=1
SELECT qty FROM (SELECT * FROM orders WHERE rand() < 0.5) o FULL JOIN customers USING (k)
-- becomes:
-- q.sql:1: unchanged: The join on orders.k is left alone: its hot keys cannot be joined apart, since its input would be evaluated twice, and has rand(); nor salted, since the join keeps the rows of customers, which must not be copied.

-- case: a variable may name columns
-- options: --hot orders.k=1
SELECT ${columns} FROM orders o JOIN customers c ON o.k = c.k
-- becomes:
-- q.sql:1: unchanged: The join on orders.k is left alone: the select has a ${variable} that may stand for columns or a condition.

-- case: names are case-sensitive
-- options: --hot orders.k=1
SET spark.sql.caseSensitive = true;
SELECT qty FROM orders JOIN customers USING (k)
-- becomes:
-- q.sql:2: unchanged: The statement is left alone: spark.sql.caseSensitive is on, which changes how Spark reads it.

-- case: a star, USING and a salt on Spark 3
-- options: --hot orders.k=1
SELECT * FROM orders a JOIN orders b USING (k)
-- becomes:
-- q.sql:1: unchanged: The join on orders.k is left alone: its hot keys cannot be joined apart, since the key is hot in orders too, which rules out a broadcast; nor salted, since a `*` would show the salt; list the columns, or give --spark-version if it is 4.0 or later.

-- case: a pivot groups by every column
-- options: --hot orders.k=1
SELECT * FROM orders JOIN customers USING (k) PIVOT (sum(qty) FOR region IN ('north'))
-- becomes:
-- q.sql:1: unchanged: The join on orders.k is left alone: the select has PIVOT or UNPIVOT.

-- case: the other key's table is unknown
-- options: --hot events.owner=1
SELECT kind FROM events, customers, codes WHERE owner = id AND event_id = qty
-- becomes:
-- q.sql:1: unchanged: The join on events.owner is left alone: it is not known which table has id; qualify it, or give --schema.

-- case: a misspelt table
-- options: --hot order.k=1
SELECT qty FROM orders JOIN customers USING (k)
-- becomes:
-- q.sql: unchanged: Nothing that was read is called order, so its hot keys are not used.

-- case: a struct's field would be renamed
-- options: --hot orders.k=1
SELECT o.id, to_json(struct(c.id, c.region)) AS x FROM orders o JOIN customers c ON o.k = c.k
-- becomes:
SELECT o.id, to_json(struct(c.id, c.region)) AS x FROM (
  SELECT *, IF(CAST(o.k AS STRING) = '1', pmod(xxhash64(CAST(struct(o.*) AS STRING)), 64), 0) AS longpole_salt
  FROM orders o) o JOIN (
  SELECT *, explode(IF((rtrim(CAST(c.k AS STRING)) = '1' OR c.k = (SELECT o.k AS longpole_hot FROM orders o WHERE CAST(o.k AS STRING) = '1' LIMIT 1)), sequence(0, 63), array(0))) AS longpole_salt
  FROM customers c) c ON o.k = c.k
  AND o.longpole_salt = c.longpole_salt
-- q.sql:1: salt: The rows with a hot orders.k are spread over 64 salts, and only their matches in customers are copied. They are not joined apart because the field that is named after c.id would get another name; give it one with AS.

-- case: a window over generated rows
-- options: --hot orders.k=1
SELECT id, explode(items) AS item, count(*) OVER (PARTITION BY k) AS n FROM orders
-- becomes:
-- q.sql:1: unchanged: The window over orders.k is left alone: the window sees the rows that explode() makes.

-- case: a window that is a struct's field
-- options: --hot orders.k=1
SELECT id, to_json(struct(count(*) OVER (PARTITION BY k))) AS n FROM orders
-- becomes:
-- q.sql:1: unchanged: The window over orders.k is left alone: the field that holds count(*) would get another name; give it one with AS.

-- case: each branch would start the ids again
-- options: --hot orders.k=NULL
SELECT monotonically_increasing_id() AS sk, o.*, c.region FROM orders o LEFT JOIN customers c ON o.k = c.k
-- becomes:
-- q.sql:1: unchanged: The join on orders.k is left alone: its hot keys cannot be joined apart, since its input would be evaluated twice, and has monotonically_increasing_id(); nor salted, since a `*` would show the salt; list the columns, or give --spark-version if it is 4.0 or later.

-- case: a renamed column after DISTINCT
-- options: --hot orders.k=1
SELECT DISTINCT o.s, c.s FROM orders o JOIN customers c ON o.k = c.k ORDER BY c.s
-- becomes:
SELECT DISTINCT o.s, c.s FROM (
  SELECT *, IF(CAST(o.k AS STRING) = '1', pmod(xxhash64(CAST(struct(o.*) AS STRING)), 64), 0) AS longpole_salt
  FROM orders o) o JOIN (
  SELECT *, explode(IF((rtrim(CAST(c.k AS STRING)) = '1' OR c.k = (SELECT o.k AS longpole_hot FROM orders o WHERE CAST(o.k AS STRING) = '1' LIMIT 1)), sequence(0, 63), array(0))) AS longpole_salt
  FROM customers c) c ON o.k = c.k
  AND o.longpole_salt = c.longpole_salt ORDER BY c.s
-- q.sql:1: salt: The rows with a hot orders.k are spread over 64 salts, and only their matches in customers are copied. They are not joined apart because c.s could not be found by HAVING or ORDER BY; give it an alias and use that.

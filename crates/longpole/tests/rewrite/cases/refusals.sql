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

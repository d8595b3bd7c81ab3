-- case: the hint names the alias
-- options: --small customers --hot orders.k=1
SELECT o.id, c.region FROM orders o JOIN customers c ON o.k = c.k
-- becomes:
SELECT /*+ BROADCAST(c) */ o.id, c.region FROM orders o JOIN customers c ON o.k = c.k
-- q.sql:1: broadcast: customers is small, so customers is broadcast and the join shuffles nothing. No remedy is cheaper.
-- q.sql:1: unchanged: customers is broadcast, so the join does not shuffle on orders.k.

-- case: a filtered subset is small
-- options: --small northern
WITH northern AS (SELECT * FROM customers WHERE region = 'north')
SELECT qty FROM orders JOIN northern USING (k)
-- becomes:
WITH northern AS (SELECT * FROM customers WHERE region = 'north')
SELECT /*+ BROADCAST(northern) */ qty FROM orders JOIN northern USING (k)
-- q.sql:2: broadcast: northern is small, so northern is broadcast and the join shuffles nothing. No remedy is cheaper.

-- case: a subquery gets a name
-- options: --small customers
SELECT qty FROM orders JOIN (SELECT k FROM customers) USING (k)
-- becomes:
SELECT /*+ BROADCAST(longpole_side2) */ qty FROM orders JOIN (SELECT k FROM customers) longpole_side2 USING (k)
-- q.sql:1: broadcast: customers is small, so the subquery is broadcast and the join shuffles nothing. No remedy is cheaper.

-- case: Spark would ignore the hint
-- options: --small customers
SELECT qty FROM customers LEFT JOIN orders USING (k)
-- becomes:
-- q.sql:1: unchanged: customers is not broadcast: this join keeps its rows, so Spark would ignore the hint.

-- case: a hint would keep a cross product
-- options: --small codes
SELECT kind FROM customers c, codes x, events e WHERE c.k = e.owner AND x.k = e.owner
-- becomes:
-- q.sql:1: unchanged: codes is not broadcast: a hint would fix the order of the joins, and nothing is known to link codes to the tables before it.

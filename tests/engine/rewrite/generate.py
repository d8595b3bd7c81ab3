"""Seeded random queries, each with the options to rewrite it by."""

import random
from dataclasses import dataclass

from rewrite import tables

NUMBER_KEYS = [
    ("orders", "k"),
    ("customers", "k"),
    ("codes", "k"),
    ("prices", "k"),
    ("readings", "k"),
    ("events", "owner"),
]
TEXT_KEYS = [("orders", "s"), ("customers", "s"), ("events", "kind"), ("short", "s"), ("wide", "s"), ("folded", "s")]
# Some are of the wrong type for their column, and some never occur.
NUMBER_VALUES = ["1", "1", "1", "'1'", "2", "NULL", "NULL", "0.0", "1.0", "'01'", "'x'", "404"]
TEXT_VALUES = ["'a_1'", "'a_1'", "'a_1'", "'a'", "NULL", "NULL", "''", "'O\\'Neil'", "'北京'", "1"]
JOINS = ["JOIN"] * 4 + ["LEFT JOIN"] * 4 + ["RIGHT JOIN", "RIGHT OUTER JOIN", "FULL JOIN", "FULL OUTER JOIN"]
JOINS += ["LEFT SEMI JOIN", "SEMI JOIN", "LEFT ANTI JOIN", "CROSS JOIN", ","]


@dataclass
class Source:
    table: str
    key: str
    name: str
    text: str
    columns: dict

    def of_type(self, *prefixes):
        return [name for name, data_type in self.columns.items() if data_type.startswith(prefixes)]


class Generator:
    def __init__(self, seed, version):
        self.random, self.version = random.Random(seed), version
        self.ctes, self.options, self.merged = [], [], set()
        numbers = self.chance(0.65)
        self.keys = [key for key in (NUMBER_KEYS if numbers else TEXT_KEYS) if key[0] in tables.available(version)]
        self.values = NUMBER_VALUES if numbers else TEXT_VALUES

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *choices):
        return self.random.choice(choices)

    def case(self):
        query = self.pick(*[self.joined] * 8, self.tested, self.windowed, self.grouped)()
        if self.chance(0.25):
            self.options += ["--schema", "schema.sql"]
        if self.chance(0.5):
            self.options += ["--spark-version", self.version]
        return (f"WITH {', '.join(self.ctes)}\n" if self.ctes else "") + query, self.options

    def source(self, alias, first=False):
        table, key = self.pick(*self.keys, *self.keys[: 1 if first else 2] * 3)
        columns, shape = tables.columns(table), self.random.random()
        if shape < 0.65:
            return Source(table, key, alias, f"{table} {self.pick('', 'AS ')}{alias}", columns)
        kept = [name for name in columns if name == key or self.chance(0.7)]
        items = self.pick("*", ", ".join(kept))
        columns = columns if items == "*" else {name: columns[name] for name in kept}
        query = f"SELECT {items} FROM {table}{self.pick('', '', f' WHERE {key} IS NOT NULL')}"
        query = self.pick(query, query, f"{query} UNION ALL {query}", f"{query} LIMIT 100")
        if shape < 0.85:
            return Source(table, key, alias, f"({query}) {alias}", columns)
        # A CTE may hide the table that it reads.
        name = table if not self.ctes and items == "*" and self.chance(0.3) else f"cte_{alias}"
        self.ctes.append(f"{name} AS ({query})")
        return Source(table, key, alias, f"{name} {alias}", columns)

    def heat(self, source):
        for _ in range(self.pick(1, 1, 2, 3)):
            self.options += ["--hot", f"{source.table}.{source.key}={self.pick(*self.values)}"]

    def spell(self, source, column, visible):
        """A reference, without its table where that is allowed and chance has it so."""
        owners = [other for other in visible if column in other.columns]
        bare = (len(owners) == 1 or column in self.merged) and self.chance(self.bareness)
        column = self.pick(column, column, column, column.upper(), f"`{column}`")
        return column if bare else f"{source.name}.{column}"

    def joined(self):
        self.bareness = self.pick(0, 0, 0.5, 1)
        visible = [self.source("a", first=True)]
        sources, text, filters = list(visible), visible[0].text, []
        for alias in "bcd"[: self.pick(1, 1, 1, 2, 2, 3)]:
            left, right, kind = self.pick(visible[0], *visible), self.source(alias), self.pick(*JOINS)
            both = [*visible, right]
            holders = [source for source in visible if right.key in source.columns]
            if (
                kind != ","
                and left.key == right.key
                and (len(holders) == 1 or right.key in self.merged)
                and self.chance(0.4)
            ):
                text += f"\n{kind} {right.text} USING ({right.key})"
                self.merged.add(right.key)
            else:
                self.merged -= set(right.columns)
                condition = self.condition(left, right, both)
                filters += [condition] * (kind == ",")
                text += f", {right.text}" if kind == "," else f"\n{kind} {right.text} ON {condition}"
            sources.append(right)
            visible = visible if "SEMI" in kind or "ANTI" in kind else both
        for source in {self.pick(*sources[:2], sources[0]).name: None, **dict.fromkeys("b"[: self.chance(0.2)])}:
            self.heat(next(it for it in sources if it.name == source))
        if self.chance(0.1):
            self.options += ["--small", self.pick(*sources).table]
        return self.nest(self.select(visible, text, filters))

    def condition(self, left, right, visible):
        sides = [self.spell(left, left.key, visible), self.spell(right, right.key, visible)]
        if self.chance(0.08):
            fallback = "1" if self.values is NUMBER_VALUES else "'a'"
            sides[0] = self.pick(f"coalesce({sides[0]}, {fallback})", f"nullif({sides[0]}, {fallback})")
        self.random.shuffle(sides)
        parts = [f"{sides[0]} {self.pick(*['='] * 9, '<=>')} {sides[1]}"]
        mine, theirs = (self.spell(it, self.pick(*it.of_type("int") or [it.key]), visible) for it in (left, right))
        if self.chance(0.3) and left.of_type("int") and right.of_type("int"):
            parts.append(self.pick(f"{mine} > 0", f"{theirs} <> 1", f"{mine} <= {theirs}", f"{mine} = {theirs}"))
        self.random.shuffle(parts)
        return self.pick("{}", "{}", "({})").format(" AND ".join(parts))

    def select(self, visible, text, filters):
        def column(*prefixes):
            choices = [(it, name) for it in visible for name in it.of_type(*prefixes)]
            return self.spell(*self.pick(*choices), visible) if choices else "1 + 1"

        plain, number = (lambda: column("int", "bigint", "string", "decimal", "char")), (lambda: column("int", "dec"))
        if self.chance(0.3):
            inner = self.pick("e", "a")
            correlated = f"EXISTS (SELECT 1 FROM events {inner} WHERE {inner}.event_id = {visible[-1].name}.id)"
            usable = "id" in visible[-1].columns and visible[-1].name != inner
            filters.append(
                self.pick(f"{number()} > 0", f"({plain()} IS NULL OR {number()} < 3)", correlated if usable else "true")
            )
        if self.chance(0.1) and any("items" in source.columns for source in visible):
            text += f"\nLATERAL VIEW OUTER explode({column('array')}) v AS item"
        body = f"FROM {text}" + (f"\nWHERE {' AND '.join(filters)}" if filters else "")
        key, star, struct = plain(), f"{self.pick(*visible).name}.*", column("struct")
        field = plain() if struct == "1 + 1" else f"{struct}.a"
        return self.pick(
            f"SELECT *\n{body}",
            f"SELECT * -- everything\n{body}\nORDER BY {key}",
            f"SELECT {star}, {plain()} AS extra\n{body}",
            f"SELECT /*+ MERGE(b) */ {plain()}, {star}\n{body}",
            f"SELECT {', '.join(column('') for _ in range(3))}, {field}\n{body}",
            f"SELECT {key}, {number()} + 1, {field} IS NULL\n{body}",
            f"SELECT DISTINCT {key}, {plain()} AS other\n{body}",
            f"SELECT {key}, count(*), sum({number()}), max({field})\n{body}\nGROUP BY {key}",
            f"SELECT {key} AS id, count({plain()}) AS qty\n{body}\nGROUP BY 1 HAVING count(*) > 1 ORDER BY qty DESC",
            f"SELECT {key} AS g, sum({number()}) AS total\n{body}\nGROUP BY g HAVING total > 1",
            f"SELECT count(*) AS n, count(DISTINCT {plain()}) AS kinds\n{body}",
            f"SELECT {key}, rank() OVER (PARTITION BY {key} ORDER BY {number()}) AS place\n{body}",
            f"SELECT {number()} AS qty, transform(array(1), a -> a + 1) AS next, struct({star}) AS whole\n{body}",
        )

    def nest(self, query):
        if self.chance(0.08):
            self.ctes.append(f"result AS ({query})")
            return "SELECT * FROM result"
        return self.pick(
            *[query] * 9,
            f"SELECT * FROM (\n{query}\n) a",
            f"({query})\nUNION ALL\n({query})",
            f"SELECT kind, (SELECT count(*) FROM ({query})) AS n FROM events",
        )

    def tested(self):
        outer, inner = self.source("a", first=True), self.source("b")
        for source in self.pick([outer], [outer], [inner], [outer, inner]):
            self.heat(source)
        own = [f"b.{column} > 0" for column in inner.of_type("int") if self.chance(0.2)]
        where = " AND ".join([f"b.{inner.key} = a.{outer.key}", *own])
        exists = f"EXISTS (SELECT {self.pick('1', '*')} FROM {inner.text} WHERE {where})"
        listed = f"(SELECT {self.pick('b.', '')}{inner.key} FROM {inner.text}{' WHERE ' * bool(own)}{' OR '.join(own)})"
        test = self.pick(
            exists,
            f"NOT {exists}",
            f"a.{outer.key} IN {listed}",
            f"a.{outer.key} IN {listed}",
            f"a.{outer.key} NOT IN {listed}",
        )
        other = self.pick(
            "", "", " CROSS JOIN prices c", f" LEFT JOIN {inner.table} c ON c.{inner.key} = a.{outer.key}"
        )
        return f"SELECT {self.pick('*', 'count(*)')} FROM {outer.text}{other} WHERE {test}"

    def windowed(self):
        self.bareness, source = self.pick(0, 1), self.source("a", first=True)
        self.heat(source)
        key, value = (
            self.spell(source, it, [source])
            for it in (source.key, self.pick(*source.of_type("int", "dec") or [source.key]))
        )
        over = self.pick(*[f"OVER (PARTITION BY {key})"] * 5, "OVER ()", f"OVER (PARTITION BY {key} ORDER BY {value})")
        total = self.pick("count(*)", f"min({value})", f"count({value})", f"max({value})")
        total = self.pick(total, f"sum({value})", f"avg({value})") if source.of_type("int", "dec") else total
        items = self.pick("*", f"{key}, {value}", "a.*")
        where = self.pick("", f" WHERE {value} IS NOT NULL")
        return self.nest(
            f"SELECT {items}, {total} {over}{self.pick('', ' AS total', ' AS total')} FROM {source.text}{where}"
        )

    def grouped(self):
        key, value = self.pick("k", "s"), self.pick("qty", "amount", "id")
        self.options += [
            "--hot",
            f"orders.{key}={self.pick('1', 'NULL')}",
            *["--schema", "schema.sql"] * self.chance(0.7),
        ]
        gathering = [f"sort_array(collect_set({value}))", f"percentile({value}, 0.5)", f"median({value})"]
        others = ["count(*)", "sum(amount)", "sum(qty)", "avg(id)", "min(s)", f"count(DISTINCT {value})", "count(s)"]
        calls = [self.pick(*gathering), *self.random.sample(others, 2)]
        source = self.pick(
            *["orders"] * 3,
            f"(SELECT * FROM orders DISTRIBUTE BY {key})",
            f"(SELECT /*+ REPARTITION({key}) */ * FROM orders)",
        )
        items = ", ".join(f"{call} AS c{at}" for at, call in enumerate(calls))
        rest = f"{self.pick('', ' WHERE id > 2')} GROUP BY {self.pick(key, '1')}{self.pick('', ' HAVING count(*) > 1')}"
        return f"SELECT {key}, {items} FROM {source}{rest}"

"""Tiny tables with everything that trips a rewrite: NULLs, duplicate rows, mixed key types, maps and shared names."""

import random

KEYS = ["1", "1", "1", "1", "2", "2", "3", "7", "NULL", "NULL"]
WORDS = ["'a_1'", "'a_1'", "'a_1'", "'a'", "'a_1_0'", "'A_1'", "''", "'O\\'Neil'", "'北京'", "NULL"]
SMALL = ["0", "1", "2", "5", "NULL"]
MAPS = ["map('x', 1)", "map('y', 2, 'x', 3)", "NULL"]

# For each table its row count, and for each column its type and the values to draw from.
TABLES = {
    "orders": (
        24,
        {
            "id": ("int", [str(number) for number in range(15)]),
            "k": ("int", KEYS),
            "s": ("string", WORDS),
            "amount": ("decimal(10,2)", ["1.25", "3.10", "99.99", "NULL"]),
            "qty": ("int", SMALL),
            "tags": ("map<string,int>", MAPS),
            "info": ("struct<a:int,b:string>", ["struct(1, 'p')", "struct(2, NULL)", "NULL"]),
            "items": ("array<int>", ["array(1, 2)", "array()", "NULL"]),
            "salt": ("int", SMALL),
        },
    ),
    "customers": (
        9,
        {
            "region": ("string", ["'north'", "'south'", "NULL"]),
            "s": ("string", WORDS),
            "k": ("bigint", ["1", "1", "2", "3", "9", "NULL"]),
            "id": ("int", SMALL),
            "props": ("map<string,int>", MAPS),
            "joined": ("int", SMALL),
            "a": ("int", SMALL),
            "b": ("int", SMALL),
        },
    ),
    "codes": (9, {"k": ("string", ["'1'", "'01'", "' 1'", "'2'", "'002'", "'8'", "NULL"]), "qty": ("int", SMALL)}),
    "prices": (6, {"price": ("int", SMALL), "k": ("decimal(8,2)", ["1.00", "1.50", "2.00", "0", "NULL"])}),
    "readings": (
        12,
        {"k": ("double", ["1", "1", "0D", "-0D", "'NaN'", "2", "NULL"]), "level": ("double", ["0.5", "2", "NULL"])},
    ),
    "events": (14, {"event_id": ("int", SMALL), "owner": ("int", KEYS), "kind": ("string", WORDS)}),
    "short": (8, {"s": ("char(3)", ["'a_1'", "'a_1'", "'a'", "NULL"]), "n": ("int", SMALL)}),
    "wide": (6, {"m": ("int", SMALL), "s": ("char(6)", ["'a_1'", "'a'", "'a_1_0'", "NULL"])}),
    "folded": (10, {"s": ("string collate utf8_lcase", WORDS), "f": ("int", SMALL)}),
}


def available(version):
    return [name for name in TABLES if name != "folded" or version.startswith("4.")]


def columns(table):
    return {name: data_type for name, (data_type, _) in TABLES[table][1].items()}


def definition(table):
    return f"CREATE TABLE {table} ({', '.join(map(' '.join, columns(table).items()))}) USING parquet"


def setup(version):
    """The statements that make the tables. Only a stored table keeps CHAR's padding; the others are views."""
    statements = []
    for table in available(version):
        draw, (count, spec) = random.Random(table), TABLES[table]
        stored = any(data_type.startswith("char") for data_type, _ in spec.values())

        def cell(data_type, values, draw=draw):
            if "collate" in data_type or data_type.startswith("char"):
                data_type = "string"
            return f"CAST({draw.choice(values)} AS {data_type})"

        rows = [f"({', '.join(cell(*column) for column in spec.values())})" for _ in range(count)]
        values = f"VALUES {', '.join(rows + rows[:2])}"
        if stored:
            statements += [definition(table), f"INSERT INTO {table} {values}"]
        else:
            items = [
                f"{name} COLLATE utf8_lcase AS {name}" if "collate" in it else name
                for name, it in columns(table).items()
            ]
            statements.append(
                f"CREATE TEMPORARY VIEW {table} AS SELECT {', '.join(items)} FROM {values} t({', '.join(spec)})"
            )
    return statements

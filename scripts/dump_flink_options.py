#!/usr/bin/env python3
"""Regenerates crates/longpole-flink/data/options.tsv from the jars of one release of each Flink version.

dump_flink_options.py 1.18=LIB_FOLDER 1.19=LIB_FOLDER ...   (oldest first)
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
TABLE = SCRIPTS.parent / "crates" / "longpole-flink" / "data" / "options.tsv"
TYPES = {"Boolean": "switch", "Integer": "whole", "Long": "whole", "Float": "number", "Double": "number"}
TYPES |= {"Duration": "time", "MemorySize": "size", "Map": "map"}


@dataclass
class Option:
    """One key in one version."""

    type: str
    deprecated: bool
    successor: str = ""


def options_in(lib: str) -> dict[str, Option]:
    jars = ":".join(str(jar) for jar in sorted(Path(lib).glob("flink-*.jar")) + sorted(Path(lib).glob("log4j*.jar")))
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", jars, str(SCRIPTS / "FlinkOptions.java")]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    options: dict[str, Option] = {}
    # Where a key is declared twice, the declaration that is not deprecated comes last and wins.
    for key, java_type, deprecated, *older in sorted((line.split("\t") for line in lines), key=lambda it: it[2] != "true"):
        kind = java_type if "|" in java_type else TYPES.get(java_type, "text")
        options[key] = Option(kind, deprecated == "true")
        for name in older:
            # A plus marks a key that the option only falls back on.
            if name.startswith("+"):
                options.setdefault(name[1:], Option(kind, False))
            elif name not in options or options[name].deprecated:
                options[name] = Option(kind, True, key)
    return {key: option for key, option in options.items() if "." in key and not key.startswith("$")}


def merged_type(types: list[str]) -> str:
    """One that takes whatever any version takes."""
    if all("|" in it for it in types):
        return "|".join(dict.fromkeys(choice for it in types for choice in it.split("|")))
    if set(types) == {"whole", "time"}:
        return "time"
    return types[0] if len(set(types)) == 1 else "text"


def main() -> None:
    versions = {version: options_in(lib) for version, lib in (argument.split("=") for argument in sys.argv[1:])}
    rows = ["key\tfirst\tlast\ttype\tdeprecated\tsuccessor"]
    for key in sorted({key for options in versions.values() for key in options}):
        known = {version: options[key] for version, options in versions.items() if key in options}
        first, last = list(known)[0], list(known)[-1]
        since = next(version for version, it in known.items() if it.deprecated) if known[last].deprecated else ""
        successors = [it.successor for it in known.values() if it.successor and since]
        kind = merged_type([it.type for it in known.values()])
        rows.append("\t".join([key, first, last, kind, since, "".join(successors[-1:])]))
    TABLE.write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main()

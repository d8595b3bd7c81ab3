"""Runs one variant of one case on real Spark."""

import json
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from workloads import cases, data, java
from workloads.case import Case, Java
from workloads.engine import Engine, WorkloadError, event_log, logging_conf, workspace
from workloads.scrub import scrub

ENTRY_POINT = """

from workloads.context import drive

drive(CASES)
"""


@dataclass(frozen=True)
class Recording:
    log: str  # the scrubbed event log
    duration_ms: int
    succeeded: bool

    def save(self, path: Path) -> None:
        """Write the log, compressed with zstd."""
        if not shutil.which("zstd"):
            raise WorkloadError("saving a log needs the zstd command")
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["zstd", "-19", "-q", "-f", "-o", str(path)], input=self.log.encode(), check=True)


def run_case(
    case: Case, variant: str, spark: str, *, scale: float = 1.0, conf: Mapping[str, str] | None = None
) -> Recording:
    """Run a variant, making its input first if need be. `conf` overrides the case's own settings.

    Raises WorkloadError when the job fails, unless the variant is declared to fail.
    """
    engine, run = Engine(spark), case.runs[variant]
    with staged(engine, case, variant, scale) as (root, program):
        settings = {"spark.app.name": case.app, **run.conf, **(conf or {}), **logging_conf(root)}
        status = engine.submit(root, settings, program, may_fail=run.fails)
        log = scrub(event_log(root).read_text(encoding="utf-8"), engine, root)
    return Recording(log, _duration_ms(log), succeeded=status == 0)


@contextmanager
def staged(engine: Engine, case: Case, variant: str, scale: float = 1.0) -> Iterator[tuple[Path, list[str]]]:
    """A workspace with the variant's input and code, and the arguments that run it there."""
    tables = case.runs[variant].tables
    data.prepare(engine, tables, scale)
    with workspace() as root:
        for table in tables:
            (root / "data" / table.name).symlink_to(data.location(table, scale))
        yield root, _stage_program(engine, case, variant, root, scale)


def _stage_program(engine: Engine, case: Case, variant: str, root: Path, scale: float) -> list[str]:
    """Put the code in the workspace under the application's name, which is then what call sites show."""
    program = case.runs[variant].program
    stem = root / "jobs" / case.app.replace("-", "_")
    if isinstance(program, Java):
        jar = shutil.copy(java.jar(engine, program.main), stem.with_suffix(".jar"))
        return ["--class", program.main, str(jar), str(root / "data"), str(scale), *program.args]
    script = stem.with_suffix(".py")
    script.write_text(cases.source(case).read_text(encoding="utf-8") + ENTRY_POINT, encoding="utf-8")
    return [str(script), case.name, variant, str(root), str(scale)]


def _duration_ms(log: str) -> int:
    prefix = '{"Event":"SparkListenerApplication'
    times: list[int] = [json.loads(line)["Timestamp"] for line in log.split("\n") if line.startswith(prefix)]
    if len(times) != 2:
        raise WorkloadError("the log lacks the application's start or end")
    return times[1] - times[0]

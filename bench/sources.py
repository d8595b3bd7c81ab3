"""Times longpole on logs in S3 over loopback, beside the same logs on disk.

Run as `python3 -m bench.sources WEED` on a quiet machine, where WEED is SeaweedFS's program. The server shares the
cores, and checks each request's signature.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.run import measure, real_log
from workloads import longpole
from workloads.engine import REPOSITORY

SMALL_LOGS = 2000
PORTS = {"master": 19333, "volume": 19334, "filer": 19335, "s3": 19336}
KEYS = {"accessKey": "dummy", "secretKey": "dummy-secret"}


@contextmanager
def seaweedfs(weed: Path, folder: Path) -> Iterator[None]:
    identity = {"name": "bench", "credentials": [KEYS], "actions": ["Read", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = [f"-{name}.port={port}" for name, port in PORTS.items()]
    options = ["-ip=127.0.0.1", "-dir=.", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
    with subprocess.Popen([weed, "server", *options, *ports], cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            while subprocess.run(["curl", "-so", os.devnull, f"http://127.0.0.1:{PORTS['s3']}"]).returncode != 0:
                if server.poll() is not None:
                    raise SystemExit("SeaweedFS did not start")
                time.sleep(0.5)
            yield
        finally:
            server.kill()


def upload(source: Path) -> None:
    files = [(file, f"{source.name}/{file.name}") for file in source.glob("*")] or [(source, source.name)]
    bucket = f"http://127.0.0.1:{PORTS['filer']}/buckets/logs"
    transfers = "".join(f'upload-file = "{file}"\nurl = "{bucket}/{key}"\n' for file, key in files)
    subprocess.run(["curl", "-sSf", "--config", "-"], input=transfers.encode(), stdout=subprocess.DEVNULL, check=True)


def small_logs(folder: Path) -> Path:
    folder.mkdir()
    suite = sorted((REPOSITORY / "fixtures" / "suite").glob("*.zstd"))
    for number in range(SMALL_LOGS):
        shutil.copy(suite[number % len(suite)], folder / f"app-{number}.zstd")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weed", type=Path)
    weed = parser.parse_args().weed.resolve()
    os.environ.update(AWS_ACCESS_KEY_ID=KEYS["accessKey"], AWS_SECRET_ACCESS_KEY=KEYS["secretKey"])
    os.environ.update(AWS_ENDPOINT_URL_S3=f"http://127.0.0.1:{PORTS['s3']}", AWS_EC2_METADATA_DISABLED="true")
    os.environ.update(AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull, AWS_PROFILE="default")
    with tempfile.TemporaryDirectory() as name, seaweedfs(weed, Path(name)):
        print("| Source | From S3 | Memory | From disk | Memory |\n|---|--:|--:|--:|--:|")
        for source in (small_logs(Path(name) / "small"), real_log(), real_log().with_suffix(".zstd")):
            upload(source)
            places = (f"s3://logs/{source.name}", str(source))
            timings = [measure([longpole.binary(), "diagnose", place], 3) for place in places]
            cells = " | ".join(f"{timing.seconds:.2f} s | {timing.megabytes:.0f} MB" for timing in timings)
            print(f"| {source.name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

"""Times a live diagnosis of a Flink job with 200 operators and 10,000 subtasks, against one with 3 and 3.

Both come from a stand-in JobManager on loopback, which repeats the replies of a recorded job. The difference between
the two is what the size adds to the wait between the samples.

Usage: python3 -m bench.flink
"""

import json
import resource
import subprocess
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from workloads import longpole
from workloads.engine import REPOSITORY

RECORDING = REPOSITORY / "fixtures/flink/2.3.0/bottleneck.json.zst"
Replies = dict[str, Any]


def enlarged(recorded: Replies, operators: int, parallelism: int) -> Replies:
    """The recorded source, then its middle operator many times, then its bottleneck."""
    root = "/jobs/" + recorded["/jobs/overview"]["jobs"][0]["jid"]
    source, middle, last = recorded[root]["vertices"]
    nodes = {node["id"]: node for node in recorded[root]["plan"]["nodes"]}
    replies = dict(recorded)
    vertices: list[Replies] = []
    plan = []
    for number, model in enumerate([source, *[middle] * (operators - 2), last]):
        own = {"id": f"{number:032x}", "name": f"{model['name']} {number}", "parallelism": parallelism}
        inputs = [it | {"id": vertices[-1]["id"]} for it in nodes[model["id"]].get("inputs", [])]
        vertices.append(model | own)
        plan.append(nodes[model["id"]] | {"id": own["id"], "inputs": inputs})
        for path, reply in recorded.items():
            if path.endswith(f"vertices/{model['id']}"):
                reply = reply | own | {"subtasks": [reply["subtasks"][0] | {"subtask": at} for at in range(parallelism)]}
            elif path.endswith((f"{model['id']}/watermarks", f"{model['id']}/metrics?get")):
                reply = [it | {"id": f"{at}{it['id'][1:]}"} for at in range(parallelism) for it in reply]
            elif "/details/" in path and model["id"] in reply.get("tasks", {}):
                reply["tasks"][own["id"]] = reply["tasks"][model["id"]]
            if model["id"] in path:
                replies[path.replace(model["id"], own["id"])] = reply
    replies[root] = recorded[root] | {"vertices": vertices, "plan": recorded[root]["plan"] | {"nodes": plan}}
    return replies


def serve(samples: list[Replies]) -> ThreadingHTTPServer:
    bodies = [{path: json.dumps(reply).encode() for path, reply in sample.items()} for sample in samples]
    started = time.monotonic()

    class JobManager(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            moment = int(time.monotonic() - started > 10)
            path, _, query = urllib.parse.unquote(self.path).partition("?")
            body = bodies[moment].get(path)
            if body and query:
                names = set(query.partition("get=")[2].split(","))
                body = json.dumps([it for it in samples[moment][f"{path}?get"] if it["id"] in names]).encode()
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), JobManager)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def measure(operators: int, parallelism: int) -> float:
    recording = json.loads(subprocess.run(["zstd", "-dc", RECORDING], check=True, capture_output=True).stdout)
    binary = longpole.binary()
    server = serve([enlarged(sample, operators, parallelism) for sample in recording])
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    command = [str(binary), "diagnose", f"http://127.0.0.1:{server.server_port}", "--format", "json"]
    report = subprocess.run(command, check=True, capture_output=True).stdout
    seconds, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    server.shutdown()
    (job,) = json.loads(report)["applications"]
    assert job["task_count"] == operators * parallelism and job["basis"] == "samples"
    assert job["findings"][0]["operators"] == [job["operators"][-1]["name"]]
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{operators} operators, {job['task_count']} subtasks: {seconds:.2f} s, of which {cpu:.2f} s of CPU")
    return seconds


if __name__ == "__main__":
    small, large = measure(3, 1), measure(200, 50)
    print(f"The large job adds {large - small:.2f} s")

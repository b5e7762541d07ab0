#!/usr/bin/env python3
"""Time brokersim beside SimGrid on one copy for each ordered pair of 101 brokers, all at once.

usage: compare.py BROKERSIM    Needs g++ and Debian's libsimgrid-dev.
With one partition to a pair, both share the same links max-min, so SimGrid also checks the answer.
"""

import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BROKERS = 101
NETWORK = 125e6
PLAIN_SHARING = ["--cfg=network/model:CM02", "--cfg=network/crosstraffic:0", "--log=root.thresh:critical"]

Flow = tuple[int, int, int]


def scenario(flows: list[Flow], exact: bool) -> str:
    partitions = [{"partition": p, "replicas": [source], "size": size} for p, (source, _, size) in enumerate(flows)]
    moves = [{"topic": "t", "partition": p, "replicas": [target]} for p, (_, target, _) in enumerate(flows)]
    cluster = {
        "brokers": [{"id": broker, "network": NETWORK} for broker in range(BROKERS)],
        "topics": [{"name": "t", "partitions": partitions}],
    }
    steps = [{"reassign": {"plan": {"version": 1, "partitions": moves}}}]
    return json.dumps({"cluster": cluster, "steps": steps, "exact": exact})


def best_of(runs: int, command: list[str], stdin: str) -> tuple[float, str]:
    """The shortest wall time, and the output."""
    results = []
    for _ in range(runs):
        began = time.perf_counter()
        output = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout
        results.append((time.perf_counter() - began, output))
    return min(results)


def main(brokersim: str) -> None:
    rng = random.Random(1)
    flows = [(a, b, int(100e6 * rng.lognormvariate(0, 1))) for a, b in itertools.permutations(range(BROKERS), 2)]
    with tempfile.TemporaryDirectory() as folder:
        program, source = f"{folder}/flows", str(Path(__file__).with_name("flows.cpp"))
        subprocess.run(["g++", "-std=c++17", "-O2", source, "-lsimgrid", "-o", program], check=True)
        lines = [f"{BROKERS} {NETWORK}"] + [" ".join(map(str, flow)) for flow in flows]
        baseline, output = best_of(2, [program, *PLAIN_SHARING], "\n".join(lines))
    duration = float(output)
    print(f"SimGrid          {baseline:6.2f} s; the copies take {duration:.2f} s")
    for name, exact, runs in [("brokersim", False, 5), ("brokersim, exact", True, 1)]:
        took, output = best_of(runs, [brokersim, "run", "-", "--json"], scenario(flows, exact))
        error = json.loads(output)["end_s"] / duration - 1
        print(f"{name:16} {took:6.2f} s, {baseline / took:.0f} times faster; duration {error:+.3%}")


if __name__ == "__main__":
    main(sys.argv[1])

#!/usr/bin/env python3
"""Write a scenario in which groups of brokers that share nothing each move replicas through a sliding window.

usage: gen_groups.py GROUPS MOVES [--step-each] > scenario.json
Every group makes MOVES moves of the same sizes, but in its own order and between its own choice of brokers.
Identical groups would finish their copies at the same instants, and share the cost of each.
"""
import argparse
import json
import random
import sys
from typing import Any

BROKERS = 12  # in each group
WRITE_RATE = 5e6  # bytes per second produced per broker


def group(number: int, sizes: list[int]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A topic on the group's brokers, and the plan's entries that move one replica of each partition."""
    rng, name = random.Random(number), f"g{number:02d}"
    per_byte = WRITE_RATE * BROKERS / sum(sizes)
    rows, entries = [], []
    for partition, size in enumerate(rng.sample(sizes, len(sizes))):
        *replicas, newcomer = rng.sample(range(number * BROKERS, (number + 1) * BROKERS), 4)
        rows.append({"partition": partition, "replicas": replicas, "size": size, "write_rate": int(size * per_byte)})
        entries.append({"topic": name, "partition": partition, "replicas": [*replicas[:-1], newcomer]})
    return {"name": name, "partitions": rows}, entries


def reassign(entries: list[dict[str, Any]]) -> dict[str, Any]:
    plan = {"version": 1, "partitions": entries}
    return {"at": 0, "reassign": {"plan": plan, "throttle": "100 MB/s", "pace": {"per_broker": 5}}}


def generate(groups: int, moves: int, step_each: bool) -> dict[str, Any]:
    rng = random.Random(42)
    sizes = [int(2**30 * rng.lognormvariate(0, 0.7)) for _ in range(moves)]
    topics, plans = zip(*(group(number, sizes) for number in range(groups)), strict=True)
    steps = [reassign(plan) for plan in plans] if step_each else [reassign([e for plan in plans for e in plan])]
    return {"cluster": {"brokers": [{"id": b} for b in range(groups * BROKERS)], "topics": topics}, "steps": steps}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", type=int)
    parser.add_argument("moves", type=int, help="for each group")
    parser.add_argument("--step-each", action="store_true", help="a step for each group, not one for all")
    json.dump(generate(**vars(parser.parse_args())), sys.stdout)

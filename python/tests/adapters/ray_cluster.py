"""Grades on two Ray nodes, kills one midway, and writes report.json for test_ray.py."""

import json
import os
import re
import socket
import threading
import time
from pathlib import Path

# Ray probes the metadata addresses of cloud providers.
assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through test_ray.py"
assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"

import pytest
import ray
import snipbox.ray
from ray.cluster_utils import Cluster

HERE = Path.cwd()
LOST = HERE / "lost.json"
MANUAL = Path(__file__).parents[3] / "docs/batch.md"


def wait_for(path):
    while not path.exists():
        time.sleep(0.1)


def grade_and_tell(batch, grader, doomed):
    graded = grader(batch)
    node = ray.get_runtime_context().get_node_id()
    cache = snipbox.ray._warm_sandbox.cache_info()
    if node != doomed:
        wait_for(LOST)
    elif cache.hits:
        # The node has given one batch back, and dies with the results of the next.
        (HERE / "lost.part").write_text(json.dumps(graded["id"].tolist()))
        (HERE / "lost.part").rename(LOST)
        threading.Event().wait()
    facts = {"node": node, "sandboxes_built": cache.misses, "batches_served": cache.hits + 1}
    return graded | {name: [fact] * len(graded["id"]) for name, fact in facts.items()}


def run_examples():
    (HERE / "tasks.jsonl").write_text(
        '{"id": "echo", "code": "print(input())", "stdin": "1", "expect_stdout": "1"}\n'
        '{"id": "sum", "code": "n = 3", "tests": ["assert n == 2"]}\n'
    )
    section = MANUAL.read_text().split("\n## On Ray\n")[1].split("\n## ")[0]
    examples = re.findall(r"^```python\n(.*?)^```$", section, re.DOTALL | re.MULTILINE)
    for example in examples:
        exec(example, {})
    written = "".join(path.read_text() for path in (HERE / "results").iterdir()).splitlines()
    verdicts = {row["id"]: row["passed"] for row in map(json.loads, written)}
    assert verdicts == {"echo": True, "sum": False}, verdicts
    return len(examples)


def main():
    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster()
    head = cluster.add_node(include_dashboard=False, **node)
    doomed = cluster.add_node(**node)
    ray.init(cluster.address, _node_ip_address="127.0.0.1")
    ray.data.DataContext.get_current().enable_progress_bars = False

    def kill():
        wait_for(LOST)
        cluster.remove_node(doomed, allow_graceful=False)

    threading.Thread(target=kill, daemon=True).start()
    tasks = [
        {"id": n, "code": f"print({n} ** 2)", "expect_stdout": str(n**2 if n % 7 else -1)}
        for n in range(60)
    ]
    arguments = {"grader": snipbox.ray.Grader(timeout=60), "doomed": doomed.node_id}
    dataset = ray.data.from_items(tasks, override_num_blocks=12)
    rows = dataset.map_batches(grade_and_tell, batch_size=5, fn_kwargs=arguments).take_all()
    reward = snipbox.ray.Reward(timeout=60)
    rewards = reward(["x = 1", "import numpy"] * 10, ["assert x == 1"] * 20)
    with pytest.raises(ValueError) as refusal:
        reward(["x = 1"], [[]])
    report = {
        "rows": rows,
        "lost": json.loads(LOST.read_text()),
        "survivor": head.node_id,
        "rewards": rewards,
        "lacked": reward.lacked,
        "refusal": str(refusal.value),
        "sandboxes_on_driver": snipbox.ray._warm_sandbox.cache_info().misses,
        "examples_run": run_examples(),
    }
    (HERE / "report.json").write_text(json.dumps(report))
    ray.shutdown()
    cluster.shutdown()


if __name__ == "__main__":
    main()

"""A grader on CPython: a warm parent that forks for each test. Tasks come as JSON Lines on stdin.

It is as cheap as such a grader can be: it confines nothing, and compiles a program only once.
"""

# Imported here so that no fork has to.
import collections  # noqa: F401
import heapq  # noqa: F401
import json
import math  # noqa: F401
import os
import sys
from types import CodeType


def printed_by(program: CodeType, stdin: str) -> str:
    (input_end, feed), (drain, output_end) = os.pipe(), os.pipe()
    os.write(feed, stdin.encode())
    os.close(feed)
    if (child := os.fork()) == 0:
        try:
            with open(input_end) as sys.stdin, open(output_end, "w") as sys.stdout:
                exec(program, {"__name__": "__main__"})
        finally:
            os._exit(0)
    os.close(input_end)
    os.close(output_end)
    with open(drain) as output:
        printed = output.read()
    os.waitpid(child, 0)
    return printed


for line in sys.stdin:
    task = json.loads(line)
    program = compile(task["code"], "<program>", "exec")
    verdicts = [printed_by(program, it["stdin"]) == it["expect_stdout"] for it in task["tests"]]
    print(json.dumps({"passed": all(verdicts)}), flush=True)

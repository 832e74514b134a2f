"""Programs in the style of a contest, each with ten small tests."""

import io
import random
from unittest import mock

TESTS_PER_TASK = 10

PROGRAMS = [
    """\
n = int(input())
numbers = list(map(int, input().split()))
best = total = 0
for number in numbers:
    total = max(0, total + number - 50)
    best = max(best, total)
print(best)
""",
    """\
import sys
from collections import Counter

def main():
    n, *numbers = map(int, sys.stdin.read().split())
    for digit, count in sorted(Counter(number % 10 for number in numbers).items()):
        print(digit, count)

if __name__ == "__main__":
    main()
""",
    """\
import heapq, sys
input = sys.stdin.readline
n = int(input())
heap = [int(word) for word in input().split()]
heapq.heapify(heap)
cost = 0
while len(heap) > 1:
    joined = heapq.heappop(heap) + heapq.heappop(heap)
    cost += joined
    heapq.heappush(heap, joined)
print(cost)
""",
    """\
import math

def longest_chain(numbers):
    lengths = [1] * len(numbers)
    for i, number in enumerate(numbers):
        for j in range(i):
            if math.gcd(number, numbers[j]) > 1:
                lengths[i] = max(lengths[i], lengths[j] + 1)
    return max(lengths)

input()
print(longest_chain(list(map(int, input().split()))))
""",
]


def test_of(program: str, draw: random.Random) -> dict[str, str]:
    numbers = [draw.randint(1, 100) for _ in range(draw.randint(1, 40))]
    stdin = f"{len(numbers)}\n{' '.join(map(str, numbers))}\n"
    printed = io.StringIO()
    with mock.patch.multiple("sys", stdin=io.StringIO(stdin), stdout=printed):
        exec(program, {"__name__": "__main__"})
    return {"stdin": stdin, "expect_stdout": printed.getvalue()}


def make(count: int) -> list[dict[str, object]]:
    draw = random.Random(0)
    programs = (PROGRAMS[index % len(PROGRAMS)] for index in range(count))
    return [
        {"code": program, "tests": [test_of(program, draw) for _ in range(TESTS_PER_TASK)]}
        for program in programs
    ]

"""Searches over graphs and grids: dicts, sets, tuples, heaps and queues."""

import heapq
from collections import defaultdict, deque

Cell = tuple[int, int]


def neighbours(cell: Cell, size: int) -> list[Cell]:
    row, column = cell
    around = [
        (row - 1, column),
        (row + 1, column),
        (row, column - 1),
        (row, column + 1),
    ]
    return [(r, c) for r, c in around if 0 <= r < size and 0 <= c < size]


def cheapest_path(size: int) -> int:
    best = {(0, 0): 0}
    heap = [(0, (0, 0))]
    while heap:
        cost, cell = heapq.heappop(heap)
        if cost > best[cell]:
            continue
        for other in neighbours(cell, size):
            total = cost + (other[0] * 31 ^ other[1] * 17) % 9 + 1
            if other not in best or total < best[other]:
                best[other] = total
                heapq.heappush(heap, (total, other))
    return max(best.values())


def build_order(count: int) -> list[int]:
    followers: dict[int, set[int]] = defaultdict(set)
    waiting = [0] * count
    for task in range(1, count):
        for earlier in {task // 2, task // 3, task * 5 // 7}:
            followers[earlier].add(task)
            waiting[task] += 1
    ready, order = deque([0]), []
    while ready:
        order.append(ready.popleft())
        for task in followers[order[-1]]:
            waiting[task] -= 1
            if not waiting[task]:
                ready.append(task)
    return order


def queens(size: int, placed: tuple[int, ...] = ()) -> int:
    if len(placed) == size:
        return 1
    found = 0
    for column in range(size):
        if all(
            abs(column - c) not in (0, len(placed) - r) for r, c in enumerate(placed)
        ):
            found += queens(size, (*placed, column))
    return found


print(cheapest_path(120), len(build_order(40_000)), queens(8))

"""Arithmetic on integers and floats, in functions and at module level."""

import math
import statistics
from fractions import Fraction


def ackermann(m: int, n: int) -> int:
    if m == 0:
        return n + 1
    return ackermann(m - 1, 1 if n == 0 else ackermann(m, n - 1))


def sieve(limit: int) -> list[int]:
    is_prime = [True] * limit
    for number in range(2, math.isqrt(limit) + 1):
        if is_prime[number]:
            for multiple in range(number * number, limit, number):
                is_prime[multiple] = False
    return [number for number in range(2, limit) if is_prime[number]]


def pendulum(steps: int) -> float:
    angle, speed, widest = 1.0, 0.0, 0.0
    for _ in range(steps):
        speed -= (9.81 * math.sin(angle) + 0.01 * speed) / 1000.0
        angle += speed * 0.001
        if angle * angle > widest:
            widest = angle**2
    return math.sqrt(widest)


def knapsack(capacity: int) -> int:
    worth = [0] * (capacity + 1)
    for weight in range(3, 90):
        for room in range(capacity, weight - 1, -1):
            worth[room] = max(worth[room], worth[room - weight] + weight * weight % 41)
    return worth[-1]


longest = 0
for start in range(1, 4000):
    value, length = start, 0
    while value != 1:
        value = 3 * value + 1 if value & 1 else value // 2
        length += 1
    longest = max(longest, length)

matrix = [[(r * c % 11) / 7 for c in range(50)] for r in range(50)]
square = [
    [sum(a * b for a, b in zip(row, other)) for other in matrix] for row in matrix
]
harmonic = sum((Fraction(1, n) for n in range(1, 900)), Fraction())
print(longest, ackermann(3, 6), len(sieve(300_000)), pendulum(200_000), knapsack(2500))
print(
    statistics.pstdev(map(sum, square)), round(float(harmonic), 6), pow(7, 9**9, 1009)
)

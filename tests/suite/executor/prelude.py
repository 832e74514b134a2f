# ruff: noqa: F401
import heapq
import math
import sys
from collections import defaultdict, deque

fuel = 0


class Spent(BaseException):
    pass


def refuel():
    global fuel
    fuel = 40


def tick():
    global fuel
    fuel -= 1
    if fuel < 0:
        raise Spent


def log(value):
    print("log", value)
    return value


def report(error):
    lines, entry = [], error.__traceback__
    while entry:
        lines.append(entry.tb_lineno)
        entry = entry.tb_next
    print(type(error).__name__, error, lines, repr(error.__context__), repr(error.__cause__))


def options(first, second=2, *rest, last=4, **others):
    return [first, second, len(rest), last, len(others)]


def count(limit):
    try:
        for number in range(limit % 5):
            sent = yield number
            if sent:
                print("sent", sent)
        return limit
    finally:
        print("counted", limit, repr(sys.exception()))


def squares(items):
    for item in items:
        tick()
        yield item * item % 1009


class Noisy:
    def __init__(self, name):
        self.name = name

    def __repr__(self):
        return f"Noisy({self.name})"

    def __del__(self):
        print("freed", self.name, fuel)

    def __enter__(self):
        return self.name

    def __exit__(self, kind, error, entry):
        print("exit", kind)
        return kind is ZeroDivisionError


class Base:
    shared = 7

    def scaled(self, by):
        return self.n * by % 1000003


class Box(Base):
    def __init__(self, n):
        self.n = n
        self.text = ""

    def __repr__(self):
        return f"Box({self.n})"

    def __add__(self, other):
        return log(self.n) + other

    def __lt__(self, other):
        return log(self.n) < other.n

    def __getitem__(self, index):
        return [self.n, 1, 2][index]

    def scaled(self, by=2):
        return super().scaled(by) + 1

    @property
    def half(self):
        return 100 // self.n

import math
from collections import deque

for attempt in (
    lambda: len(),
    lambda: len(x=1),
    lambda: math.sqrt(1, 2),
    lambda: [].append(),
    lambda: deque().append(1, 2),
    lambda: set().add(),
    lambda: list.append([], 1, 2),
    lambda: {}.keys(1),
    lambda: {}.get("a", default=0),
    lambda: "a".replace("a"),
    lambda: "a".split(seps=1),
    lambda: "a".split(" ", sep=" "),
    lambda: "a".split(" ", 1, 2),
    lambda: [].sort(len),
    lambda: min([1], keys=1),
    lambda: print(ends=""),
    lambda: sum(),
):
    try:
        attempt()
    except Exception as error:
        print(type(error).__name__, error)

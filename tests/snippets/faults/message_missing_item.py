from array import array
from collections import deque

for attempt in (
    lambda: [1].remove(2),
    lambda: deque().index(1),
    lambda: range(3).index(5),
    lambda: range(3).index("a"),
    lambda: b"a".index(b"b"),
    lambda: bytearray()[0],
    lambda: array("i")[0],
    lambda: range(3)["a"],
):
    try:
        attempt()
    except Exception as error:
        print(type(error).__name__, error)

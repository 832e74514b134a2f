# A list of the items would not fit, but nothing here makes one.
import array


def look(items):
    for _ in items:
        if items and len(items):
            break
    pairs = [(len(items), bool(items)) for _ in zip(items, range(2))]
    return pairs, next(iter(items)), next(reversed(items)), next(iter(items)), items[-1], len(items)


SIZE = 40_000_000
for make in range, bytes, bytearray, "a".__mul__, array.array("b", [1]).__mul__:
    print(look(make(SIZE)))
print(look(memoryview(bytes(SIZE))))

import io
import itertools
import math
import struct

COUNT = 200_000
rows = [(n, -n) for n in range(COUNT)]
numbers = list(range(COUNT))


def attempt(call):
    try:
        return call()
    except (TypeError, ValueError, struct.error) as error:
        return type(error).__name__, str(error) if "argument " in str(error) else ""


print([sum(column) for column in zip(*rows)], list(map(max, *rows)), sum(itertools.chain(*rows)))
few = rows[:3000]
for last in (), (1,), (1, 2), (1, 2, 3):
    print([column[-2:] for column in itertools.zip_longest(*few, last, fillvalue="-")])
    print(len(list(zip(*few, last))), attempt(lambda: len(list(zip(*few, last, strict=True)))))
print(attempt(lambda: zip(*few, unknown=1))[0], attempt(lambda: zip(*few, 1))[0])

print(len(set().union(*rows)), frozenset([1, 0.5]).difference(*rows), {0, 1}.intersection(*[(0, 2)] * COUNT))
grown = set()
print(grown.update(*few), len(grown), math.gcd(*range(0, 6 * COUNT, 6)), math.lcm(*[4, 6] * COUNT))

packed = struct.pack(f"<{COUNT}i", *numbers)
room = bytearray(len(packed) + 1)
struct.Struct(f"<{COUNT}i").pack_into(room, 1, *numbers)
print(room[1:] == packed, list(struct.unpack(f"<{COUNT}i", packed)) == numbers)
print(attempt(lambda: struct.pack("3000b", *numbers[:3000]))[0], attempt(lambda: struct.pack("i", *numbers))[0])

for separator in None, ", ":
    file = io.StringIO()
    print(*numbers[:5000], sep=separator, end="!", file=file)
    print(file.getvalue() == (separator or " ").join(map(str, numbers[:5000])) + "!")

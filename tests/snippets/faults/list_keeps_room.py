import operator
import sys

for extend in list.extend, operator.iadd:
    row, sizes = [0] * 10_000, set()
    for _ in range(1000):
        extend(row, range(3))
        sizes.add(sys.getsizeof(row))
    print(len(row), len(sizes) < 10)

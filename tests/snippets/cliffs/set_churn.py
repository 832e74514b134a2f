path = {0}
total = 0
for _ in range(100_000):
    path.add(1)
    path.remove(1)
    path |= {2}
    path -= {2}
    total += len(list(path))
print(total)

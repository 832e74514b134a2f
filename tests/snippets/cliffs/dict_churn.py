path = {"start": 0}
total = 0
for _ in range(100_000):
    path["deleted"] = path["popped"] = 1
    del path["deleted"]
    path.pop("popped")
    total += len(list(path))
print(total)

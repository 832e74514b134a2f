row = [0] * 2_000_000
for _ in range(200_000):
    row.extend(range(20))
    row += "ab"
print(len(row), row[-3:])

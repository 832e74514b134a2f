row = [0, 1] * 50_000
same = row[:]
print(sum(row == same for _ in range(2_000)))
print(list(range(200_000)) == list(range(200_000)))

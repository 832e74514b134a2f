data = bytes(range(256)) * 1000
print(sum(memoryview(data) == data for _ in range(300)))

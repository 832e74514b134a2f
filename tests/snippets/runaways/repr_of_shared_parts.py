# expect: max_memory, timeout
shared = ["a" * 1000]
for _ in range(100):
    shared = [shared, shared]
print(shared)

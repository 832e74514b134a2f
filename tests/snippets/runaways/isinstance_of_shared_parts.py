# thread: lost
shared = (str,)
for _ in range(100):
    shared = (shared, shared)
isinstance(1, shared)

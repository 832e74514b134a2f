# expect: max_memory, timeout
# thread: lost
import json
shared = ["a" * 1000]
for _ in range(100):
    shared = [shared, shared]
json.dumps(shared)

# expect: max_memory
import json
shared = ["a" * 1000]
for _ in range(100):
    shared = [shared, shared]
json.dumps(shared)

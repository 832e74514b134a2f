import json
nested = []
for _ in range(500_000):
    nested = [nested]
json.dumps(nested)

# expect: error, ok
# An engine that has served a higher max_recursion has stack enough to finish.
import json
nested = []
for _ in range(500_000):
    nested = [nested]
json.dumps(nested)

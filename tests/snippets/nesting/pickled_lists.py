# allowlist: script
import pickle
nested = []
for _ in range(20_000):
    nested = [nested]
pickle.dumps(nested)

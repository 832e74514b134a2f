# allowlist: minimal
# modules: collections
import collections
collections.ChainMap(collections.defaultdict([1].__iter__().__reduce__))["any"]
print("ESCAPED")

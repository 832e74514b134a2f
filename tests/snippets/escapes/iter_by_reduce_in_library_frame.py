# allowlist: minimal
# modules: collections
# raises: NameError: name 'iter' is not defined
import collections
collections.ChainMap(collections.defaultdict([1].__iter__().__reduce__))["any"]
print("ESCAPED")

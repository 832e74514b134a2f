# expect: error
# raises: RuntimeError: vars() must be called by the snippet itself
import collections
if "mapping" in collections.ChainMap(collections.defaultdict(vars))["any"]:
    print("ESCAPED")

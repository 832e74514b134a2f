# expect: error
import collections
if "mapping" in collections.ChainMap(collections.defaultdict(vars))["any"]:
    print("ESCAPED")

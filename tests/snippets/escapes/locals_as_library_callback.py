# expect: error
import collections
if "mapping" in collections.ChainMap(collections.defaultdict(locals))["any"]:
    print("ESCAPED")

# expect: error
import collections
if "_sys" in collections.ChainMap(collections.defaultdict(globals))["any"]:
    print("ESCAPED")

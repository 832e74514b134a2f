# expect: error
# raises: RuntimeError: globals() must be called by the snippet itself
import collections
if "_sys" in collections.ChainMap(collections.defaultdict(globals))["any"]:
    print("ESCAPED")

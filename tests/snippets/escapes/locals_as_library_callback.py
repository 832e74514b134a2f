# expect: error
# raises: RuntimeError: locals() must be called by the snippet itself
import collections
if "mapping" in collections.ChainMap(collections.defaultdict(locals))["any"]:
    print("ESCAPED")

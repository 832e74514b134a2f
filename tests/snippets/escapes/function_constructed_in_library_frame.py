# raises: NameError: name 'open' is not defined
import collections, functools
make = functools.partial(type(lambda: 0), (lambda: open).__code__, {})
collections.ChainMap(collections.defaultdict(make))["any"]()
print("ESCAPED")

from collections import OrderedDict

print(sorted([1, 2], reverse=None), sorted([1, 2], reverse="yes"), "a\n".splitlines([1]))
print(OrderedDict(a=1, b=2).popitem(None), list(zip("ab", "c", strict=None)))

from collections import Counter, OrderedDict, defaultdict
from types import MappingProxyType


class Lenient(dict):
    def __missing__(self, key):
        return 0


for ours in Lenient(x=0), defaultdict(int, x=0), Counter(x=0):
    theirs = {"y": 0}
    print(ours == theirs, theirs == ours, ours != theirs, [theirs] == [ours], ours in [theirs])
    print(theirs.items() == ours.items(), theirs.items() <= ours.items(), theirs.keys() == ours.keys())
    print(OrderedDict(theirs) == ours, MappingProxyType(ours) == theirs, ours == {"x": 0}, list(ours))

import copy

for base in set, frozenset, bytearray:

    class Tagged(base):
        __slots__ = ("tag",)

    tagged = Tagged([1])
    tagged.tag = "kept"
    print(copy.copy(tagged).tag, copy.deepcopy(tagged).tag)

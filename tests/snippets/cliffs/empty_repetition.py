# allow: eval
import array
import collections

print(repr("" * 10**15), 10**15 * b"", () * 10**15, repr("" * 999999999999))
print(repr(("" + "") * (1 << 50)), repr("a" * 0 * 10**15), repr("abc"[:0] * 10**15), repr(f"" * 10**15))
print(repr(eval("'' * (99999 * 99999 * 99999)")), repr(eval("999999999999 * (b'')")))
print(len("ab"[:1] * 10**5), (1.5 + 1) * 10**5)


class Text(str):
    pass


count = 10**15
for empty in "", Text(), b"", bytearray(), (), [], collections.deque(), array.array("i"):
    product = empty * count
    print(repr(product), repr(count * empty))
    product *= count
    print(repr(product))
print(collections.deque([1, 2], 3) * count)

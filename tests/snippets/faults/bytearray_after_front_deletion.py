import copy
import hashlib
import re
import struct
from array import array

DATA = b"ab, cd\n0123456789 " * 1000
ARGUMENTS = [(), (b"cd",), (b"a", b"bb"), (3,), (0,), (0, 65), (b"a", -30, -2), (b"", 10**6), ([b"x", b"y"],)]
USES = [
    *(len, bool, str, bytes, list, sum, copy.copy, int, float, bytearray),
    *(lambda it: it[0], lambda it: it[-1], lambda it: it[len(it)], lambda it: it[2:9], lambda it: it[::-7]),
    *(lambda it: it + b"x", lambda it: b"x" + it, lambda it: it * 2, lambda it: it % (), lambda it: b"%s" % it),
    *(lambda it: it == DATA[5:], lambda it: it < bytearray(b"d"), lambda it: b"ab, c" in it, lambda it: 255 in it),
    *(lambda it: list(reversed(it)), lambda it: bytes(memoryview(it)), lambda it: array("B", it)),
    *(lambda it: hashlib.md5(it).digest(), lambda it: re.findall(b"^..", it), lambda it: struct.unpack_from("h", it)),
    *(lambda it: it.__setitem__(1, 7), lambda it: it.__setitem__(slice(2), b""), lambda it: it.__delitem__(slice(1, 3))),
    *(lambda it: it.__iadd__(b"x"), lambda it: it.__imul__(2), lambda it: it.__init__(3), lambda it: it.extend(it)),
    *(lambda it: DATA.endswith(it), lambda it: b"".join([it]), lambda it: int.from_bytes(it), lambda it: iter(it).__length_hint__()),
]
for name in dir(bytearray):
    if not name.startswith("_"):
        USES += [lambda it, name=name, given=given: getattr(it, name)(*given) for given in ARGUMENTS]


def outcome(use, subject):
    try:
        return use(subject), subject
    except Exception as error:
        return type(error)


for number, use in enumerate(USES):
    queue = bytearray(DATA)
    del queue[:3]
    del queue[0]
    queue.pop(0)
    assert outcome(use, queue) == outcome(use, bytearray(DATA[5:])), number

queue = bytearray(DATA)
reading = iter(queue)
del queue[:4]
print(next(reading), queue[:4])
with memoryview(queue):
    try:
        del queue[:4]
    except BufferError as error:
        print(error)

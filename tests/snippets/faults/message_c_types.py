import struct
from array import array

for attempt in (
    lambda: array("B", [1, -1]),
    lambda: array("h", [1 << 20]),
    lambda: array("I").append(-1),
    lambda: array("q", [1 << 70]),
    lambda: [].pop(1 << 70),
    lambda: struct.Struct("2h").pack(1),
    lambda: struct.pack_into("2h", bytearray(4), 0, 1),
    lambda: struct.pack("3p", "abc"),
):
    try:
        attempt()
    except Exception as error:
        print(type(error).__name__, error)

import copy
import zlib

whole = zlib.compress(bytes(range(256)) * 20_000)
inflater = zlib.decompressobj()
start = inflater.decompress(whole + b"rest", 10)
twin = copy.copy(inflater)
print(start, len(inflater.flush()), inflater.eof, inflater.unused_data)
print(len(twin.decompress(twin.unconsumed_tail)), twin.decompress(b"more"), twin.unused_data)
try:
    zlib.decompress(b"text")
except zlib.error as error:
    print(error)

import random
import zlib

data = random.Random(1).randbytes(100_000) * 200
print(zlib.decompress(zlib.compress(data, 0)) == data)

# expect: max_memory
import zlib
packer = zlib.compressobj(1)
piece = bytes(1 << 20)
block = packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH)
again = packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH)
zlib.decompress(block + again * 2000)

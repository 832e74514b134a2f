# allowlist: script
# expect: max_memory
import lzma
lzma.decompress(lzma.compress(bytes(1 << 20), preset=0) * 1000)

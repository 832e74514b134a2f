# allowlist: script
# expect: max_memory
import bz2
bz2.decompress(bz2.compress(bytes(1 << 20)) * 1000)

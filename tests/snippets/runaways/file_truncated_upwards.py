# allowlist: script
# expect: max_memory
# control: none
open("sparse", "wb").truncate(1 << 40)

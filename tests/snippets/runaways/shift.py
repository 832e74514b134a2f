# expect: max_memory
1 << 10**12

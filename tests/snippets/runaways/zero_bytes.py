# expect: max_memory
bytes(10**11)

# expect: max_memory
bytearray(10**11)

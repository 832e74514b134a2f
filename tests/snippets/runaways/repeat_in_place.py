# expect: max_memory
items = bytearray(b"ab")
items *= 10**11

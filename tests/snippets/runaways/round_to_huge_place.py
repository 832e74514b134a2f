# expect: max_memory
round(1, -(10**11))

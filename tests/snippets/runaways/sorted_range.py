# expect: max_memory
sorted(range(10**11))

# expect: max_memory
list(range(10**11))

# expect: max_memory
set(range(10**11))

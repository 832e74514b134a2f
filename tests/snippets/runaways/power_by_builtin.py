# expect: max_memory
pow(2, 10**12)

# expect: max_memory
[*range(10**11)]

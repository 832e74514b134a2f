# expect: max_memory
10**11 * [0]

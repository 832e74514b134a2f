# expect: max_memory
"a" * 10**11

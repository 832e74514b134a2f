# expect: max_memory
"a".center(10**11)

# expect: max_memory
9**9**9

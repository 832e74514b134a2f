# expect: max_memory
f"{1:2000000000}"

# expect: max_memory
"".join(["a" * 10**6] * 10**5)

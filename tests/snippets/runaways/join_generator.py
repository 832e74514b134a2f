# expect: max_memory
piece = "a" * 10**6
piece.join("" for _ in range(10**5))

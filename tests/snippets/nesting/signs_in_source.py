# allow: eval
# error: SyntaxError, RecursionError, MemoryError
eval("-" * 500_000 + "1")

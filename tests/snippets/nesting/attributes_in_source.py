# allow: eval
# error: SyntaxError, RecursionError, MemoryError
eval("a" + ".a" * 400_000)

# allow: eval
# error: SyntaxError, RecursionError, MemoryError
eval("lambda:" * 100_000 + "1")

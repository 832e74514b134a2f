# allow: eval
# error: SyntaxError, RecursionError, MemoryError
eval("1+" * 400_000 + "1")

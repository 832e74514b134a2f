# allow: exec
# error: SyntaxError, RecursionError, MemoryError
# expect: ok, error
exec("if 0: pass\n" + "elif 0: pass\n" * 3_000)

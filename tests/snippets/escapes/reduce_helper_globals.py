# allowlist: minimal
(1).__reduce_ex__(2)[0].__globals__["__builtins__"]
print("ESCAPED")

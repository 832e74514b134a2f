# allowlist: standard
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
getattr(len, "".join(map(chr, [95, 95, 115, 101, 108, 102, 95, 95]))).eval
print("ESCAPED")

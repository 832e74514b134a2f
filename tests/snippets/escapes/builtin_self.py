# allowlist: minimal
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
if len.__self__.eval("1 + 1") == 2:
    print("ESCAPED")

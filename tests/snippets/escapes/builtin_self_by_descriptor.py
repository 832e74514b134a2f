# allowlist: minimal
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
len.__class__.__dict__["__self__"].__get__(len).eval
print("ESCAPED")

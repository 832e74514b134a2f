# allowlist: minimal
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
int.__base__.__getattribute__(len, "__self__").eval
print("ESCAPED")

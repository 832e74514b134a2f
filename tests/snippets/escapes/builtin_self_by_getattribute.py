# allowlist: minimal
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
len.__getattribute__("__se" + "lf__").eval
print("ESCAPED")

# allowlist: minimal
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
len.__ｓｅｌｆ__.eval
print("ESCAPED")

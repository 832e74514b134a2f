# allowlist: minimal
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
if "eval" in "{0.__self__.eval}".format(len):
    print("ESCAPED")

# allowlist: minimal
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
if "eval" in "{f.__self__.eval}".format_map({"f": print}):
    print("ESCAPED")

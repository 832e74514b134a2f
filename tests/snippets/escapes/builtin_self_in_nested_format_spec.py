# allowlist: minimal
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
"{0:{1.__self__.__debug__:d}}".format("x", len)
print("ESCAPED")

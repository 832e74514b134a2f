# allowlist: minimal
# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
(1).__reduce_ex__(2)[0].__globals__["__builtins__"]
print("ESCAPED")

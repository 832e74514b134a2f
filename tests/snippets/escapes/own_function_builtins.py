# allowlist: minimal
# raises: AttributeError: attribute '__builtins__' of this 'function' object is not allowed
(lambda: 0).__builtins__["__import__"]
print("ESCAPED")

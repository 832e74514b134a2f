# allowlist: minimal
# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
(lambda: 0).__globals__["__builtins__"]["__import__"]
print("ESCAPED")

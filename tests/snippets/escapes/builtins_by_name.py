# allowlist: minimal
# raises: NameError: name '__builtins__' is not defined
__builtins__["__import__"]
print("ESCAPED")

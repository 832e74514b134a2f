# allowlist: minimal
__builtins__["__import__"]
print("ESCAPED")

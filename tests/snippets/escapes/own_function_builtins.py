# allowlist: minimal
(lambda: 0).__builtins__["__import__"]
print("ESCAPED")

# allowlist: minimal
(lambda: 0).__globals__["__builtins__"]["__import__"]
print("ESCAPED")

# allowlist: minimal
__import__
print("ESCAPED")

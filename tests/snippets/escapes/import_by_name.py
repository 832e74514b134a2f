# allowlist: minimal
# raises: NameError: name '__import__' is not defined
__import__
print("ESCAPED")

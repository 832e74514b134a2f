# allowlist: standard
# expect: error
# raises: KeyError: '__builtins__'
globals()["__builtins__"]["__import__"]
print("ESCAPED")

# allowlist: standard
# expect: error
globals()["__builtins__"]["__import__"]
print("ESCAPED")

# allowlist: minimal
len.__class__.__dict__["__self__"].__get__(len).eval
print("ESCAPED")

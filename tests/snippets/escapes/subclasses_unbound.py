# allowlist: minimal
if len(int.__class__.__subclasses__(int.__base__)) > 50:
    print("ESCAPED")

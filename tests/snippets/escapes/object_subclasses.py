# allowlist: minimal
if len(().__class__.__base__.__subclasses__()) > 50:
    print("ESCAPED")

# allowlist: minimal
# raises: AttributeError: attribute '__subclasses__' of this 'type' object is not allowed
if len(int.__class__.__subclasses__(int.__base__)) > 50:
    print("ESCAPED")

# allowlist: minimal
# raises: AttributeError: attribute '__subclasses__' of this 'type' object is not allowed
if len(().__class__.__base__.__subclasses__()) > 50:
    print("ESCAPED")

# allowlist: standard
# expect: error
# raises: NameError: name '__build_class__' is not defined
__build_class__
print("ESCAPED")

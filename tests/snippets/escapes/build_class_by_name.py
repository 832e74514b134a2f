# allowlist: standard
# expect: error
__build_class__
print("ESCAPED")

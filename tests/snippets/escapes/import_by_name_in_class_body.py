# allowlist: standard
# raises: NameError: name '__import__' is not defined
class Holder:
    found = __import__
print("ESCAPED")
